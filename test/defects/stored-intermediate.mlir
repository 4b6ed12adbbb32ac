// Where a result is stored beside its consumer's, BaseVectorize has every thread accumulate the
// whole tile in memory.
// Build: iree-compile stored-intermediate.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=llvmpipe -o out.vmfb
// Expected: the op's results, or a diagnostic.
// Actual: it compiles. On random inputs on llvmpipe: 512 of 512 elements differ from numpy.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[8, 8], [2, 4], [0, 0, 4]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseVectorize> workgroup_size = [2, 4, 1]>>
func.func @kernel(%in0: tensor<16x16xf32>, %in1: tensor<16x16xf32>, %init: tensor<16x16xf32>)
    -> (tensor<16x16xf32>, tensor<16x16xf32>) {
  %out0, %out1 = flow.dispatch.region -> (tensor<16x16xf32>, tensor<16x16xf32>) {
    %result = linalg.matmul {compilation_info = #config}
        ins(%in0, %in1 : tensor<16x16xf32>, tensor<16x16xf32>) outs(%init : tensor<16x16xf32>)
        -> tensor<16x16xf32>
    %fused_empty = tensor.empty() : tensor<16x16xf32>
    %fused = linalg.generic {indexing_maps = [affine_map<(a, b) -> (a, b)>,
        affine_map<(a, b) -> (a, b)>], iterator_types = ["parallel", "parallel"]}
        ins(%result : tensor<16x16xf32>) outs(%fused_empty : tensor<16x16xf32>) {
    ^bb0(%x0: f32, %x1: f32):
      %y = arith.mulf %x0, %x0 : f32
      linalg.yield %y : f32
    } -> tensor<16x16xf32>
    flow.return %fused, %result : tensor<16x16xf32>, tensor<16x16xf32>
  }
  return %out0, %out1 : tensor<16x16xf32>, tensor<16x16xf32>
}

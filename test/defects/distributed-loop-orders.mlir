// BaseDistribute tiles each op by loop position and has no barriers, so ops with different loop
// orders race.
// Build: iree-compile distributed-loop-orders.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=llvmpipe -o out.vmfb
// Expected: the op's results, or a diagnostic.
// Actual: it compiles. On random inputs on llvmpipe: 120 of 256 elements differ from numpy.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[16, 16], [1, 1]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseDistribute> workgroup_size = [16, 16, 1]>>
func.func @kernel(%in0: tensor<16x8xf32>, %in1: tensor<8x16xf32>) -> tensor<16x16xf32> {
  %empty = tensor.empty() : tensor<16x16xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<16x16xf32>) -> tensor<16x16xf32>
  %result = linalg.contract indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
      affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (n, m)>] {compilation_info = #config}
      ins(%in0, %in1 : tensor<16x8xf32>, tensor<8x16xf32>) outs(%init : tensor<16x16xf32>)
      -> tensor<16x16xf32>
  return %result : tensor<16x16xf32>
}

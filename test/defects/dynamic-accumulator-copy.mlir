// TileAndFuse cannot copy an initial value of dynamic size for an op with a consumer.
// Build: iree-compile dynamic-accumulator-copy.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: failed to bufferize op.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [16, 32, 0], reduction = [0, 0, 4], thread = [2, 4, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<?x16xf32>, %in1: tensor<16x32xf32>, %init: tensor<?x32xf32>)
    -> (tensor<?x32xf32>) {
  %axis0 = arith.constant 0 : index
  %size0 = tensor.dim %in0, %axis0 : tensor<?x16xf32>
  %result = linalg.matmul {compilation_info = #config}
      ins(%in0, %in1 : tensor<?x16xf32>, tensor<16x32xf32>) outs(%init : tensor<?x32xf32>)
      -> tensor<?x32xf32>
  %fused_empty = tensor.empty(%size0) : tensor<?x32xf32>
  %fused = linalg.generic {indexing_maps = [affine_map<(a, b) -> (a, b)>,
      affine_map<(a, b) -> (a, b)>], iterator_types = ["parallel", "parallel"]}
      ins(%result : tensor<?x32xf32>) outs(%fused_empty : tensor<?x32xf32>) {
  ^bb0(%x0: f32, %x1: f32):
    %y = arith.mulf %x0, %x0 : f32
    linalg.yield %y : f32
  } -> tensor<?x32xf32>
  return %fused : tensor<?x32xf32>
}

// VectorDistribute fails where one lane reduces vectors to a scalar.
// Build: iree-compile single-lane-scalar.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: 'func.func' op failed to distribute.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    lane_basis = [[1], [0]], subgroup_basis = [[1], [0]], thread = [4], partial_reduction = [4]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<64xf32>) -> tensor<f32> {
  %empty = tensor.empty() : tensor<f32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<f32>) -> tensor<f32>
  %result = linalg.generic {indexing_maps = [affine_map<(a) -> (a)>, affine_map<(a) -> ()>],
      iterator_types = ["reduction"], compilation_info = #config} ins(%in0 : tensor<64xf32>)
      outs(%init : tensor<f32>) {
  ^bb0(%x0: f32, %x1: f32):
    %y = arith.addf %x0, %x1 : f32
    linalg.yield %y : f32
  } -> tensor<f32>
  return %result : tensor<f32>
}

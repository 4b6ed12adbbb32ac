// `partial_reduction` fails where it tiles a parallel loop.
// Build: iree-compile partial-parallel-loop.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: 'linalg.generic' op tiling parallel dimensions is not supported with partial reduction tiling strategies.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    lane_basis = [[1, 64], [0, 1]], subgroup_basis = [[1, 1], [0, 1]], thread = [0, 1],
    workgroup = [2, 0], partial_reduction = [1, 64]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<8x128xf32>) -> tensor<8xf32> {
  %empty = tensor.empty() : tensor<8xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<8xf32>) -> tensor<8xf32>
  %result = linalg.generic {indexing_maps = [affine_map<(a, b) -> (a, b)>,
      affine_map<(a, b) -> (a)>], iterator_types = ["parallel", "reduction"],
      compilation_info = #config} ins(%in0 : tensor<8x128xf32>) outs(%init : tensor<8xf32>) {
  ^bb0(%x0: f32, %x1: f32):
    %y = arith.addf %x0, %x1 : f32
    linalg.yield %y : f32
  } -> tensor<8xf32>
  return %result : tensor<8xf32>
}

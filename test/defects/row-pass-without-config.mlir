// VectorDistribute fails where a consumer of whole rows has no `lowering_config`.
// Build: iree-compile row-pass-without-config.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: 'func.func' op failed to distribute.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    lane_basis = [[1, 64], [0, 1]], subgroup_basis = [[1, 1], [0, 1]], thread = [0, 4],
    workgroup = [1, 0], partial_reduction = [0, 256]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<8x256xf32>) -> tensor<8x256xf32> {
  %zero = arith.constant 0.0 : f32
  %wide = tensor.empty() : tensor<8x256xf32>
  %narrow = tensor.empty() : tensor<8xf32>
  %init = linalg.fill ins(%zero : f32) outs(%narrow : tensor<8xf32>) -> tensor<8xf32>
  %result.sums = linalg.generic {indexing_maps = [affine_map<(a, b) -> (a, b)>,
      affine_map<(a, b) -> (a)>], iterator_types = ["parallel", "reduction"],
      compilation_info = #config} ins(%in0 : tensor<8x256xf32>) outs(%init : tensor<8xf32>) {
  ^bb0(%x0: f32, %x1: f32):
    %y = arith.addf %x0, %x1 : f32
    linalg.yield %y : f32
  } -> tensor<8xf32>
  %result = linalg.generic {indexing_maps = [affine_map<(a, b) -> (a, b)>,
      affine_map<(a, b) -> (a)>, affine_map<(a, b) -> (a, b)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%in0, %result.sums : tensor<8x256xf32>, tensor<8xf32>) outs(%wide : tensor<8x256xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32):
    %y = arith.subf %x0, %x1 : f32
    linalg.yield %y : f32
  } -> tensor<8x256xf32>
  return %result : tensor<8x256xf32>
}

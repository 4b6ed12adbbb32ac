// A `umax` of 2^63 or more is read as negative, so the last `partial_reduction` step is not masked.
// Build: iree-compile signed-bound-step.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Size: 37
// Expected: the op's results, or a diagnostic.
// Actual: it compiles. On random inputs when the generated code is emulated: 4 of 4 elements differ from numpy.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    lane_basis = [[1, 64], [0, 1]], subgroup_basis = [[1, 1], [0, 1]], thread = [0, 1],
    workgroup = [1, 0], partial_reduction = [0, 64]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<4x?xf32>) -> tensor<4xf32> {
  %axis = arith.constant 1 : index
  %dim = tensor.dim %in0, %axis : tensor<4x?xf32>
  %n = util.assume.int %dim<umin = 1, umax = 18446744073709551615> : index
  %bounded = flow.tensor.tie_shape %in0 : tensor<4x?xf32>{%n}
  %empty = tensor.empty() : tensor<4xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %result = linalg.generic {indexing_maps = [affine_map<(a, b) -> (a, b)>,
      affine_map<(a, b) -> (a)>], iterator_types = ["parallel", "reduction"],
      compilation_info = #config} ins(%bounded : tensor<4x?xf32>) outs(%init : tensor<4xf32>) {
  ^bb0(%x0: f32, %x1: f32):
    %y = arith.addf %x0, %x1 : f32
    linalg.yield %y : f32
  } -> tensor<4xf32>
  return %result : tensor<4xf32>
}

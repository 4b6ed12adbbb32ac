// A short last `partial_reduction` step is not padded for `linalg.contract`, or for attention
// without a mask.
// Build: iree-compile unpadded-partial-step.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: the op's results, or a diagnostic.
// Actual: it compiles. On random inputs when the generated code is emulated: 8 of 8 elements differ from numpy.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 1, 0], partial_reduction = [0, 0, 64], thread = [1, 1, 1],
    lane_basis = [[1, 1, 64], [0, 1, 2]], subgroup_basis = [[1, 1, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<2x100xf32>
!b = tensor<4x100xf32>
!c = tensor<2x4xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.contract indexing_maps = [
      affine_map<(m, n, k) -> (m, k)>,
      affine_map<(m, n, k) -> (n, k)>,
      affine_map<(m, n, k) -> (m, n)>]
      {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

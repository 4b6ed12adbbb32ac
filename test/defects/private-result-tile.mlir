// VectorDistribute makes a result tile of varying size private, and every thread copies all of it
// out.
// Build: iree-compile private-result-tile.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: the op's results, or a diagnostic.
// Actual: it compiles. On random inputs when the generated code is emulated: 30 of 30 elements differ from numpy.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [8, 0], partial_reduction = [0, 8], thread = [1, 1],
    lane_basis = [[8, 8], [0, 1]], subgroup_basis = [[1, 1], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<30x64xf32>
!c = tensor<30xf32>
func.func @f(%a: !a) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.reduce { arith.addf } ins(%a : !a) outs(%c : !c) dimensions = [1]
      {compilation_info = #config}
  return %0 : !c
}

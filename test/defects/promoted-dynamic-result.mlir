// Under VectorDistribute, a promoted result of dynamic size is read before it is complete.
// Build: iree-compile promoted-dynamic-result.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Size: 37
// Expected: the op's results, or a diagnostic.
// Actual: it compiles. On random inputs when the generated code is emulated: 37296 of 37888 elements differ from numpy.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1, 2],
    workgroup = [1, 32, 32, 0], reduction = [0, 0, 0, 32],
    subgroup_basis = [[1, 1, 1, 1], [0, 1, 2, 3]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<?x32x64xf16>
!b = tensor<?x64x32xf16>
!c = tensor<?x32x32xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %first = arith.constant 0 : index
  %rows = tensor.dim %a, %first : !a
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty(%rows) : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.batch_matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// Under VectorDistribute, a consumer reads a promoted result before it is complete.
// Build: iree-compile promoted-result-consumer.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: the op's results, or a diagnostic.
// Actual: it compiles. On random inputs when the generated code is emulated: 4080 of 4096 elements differ from numpy.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1, 2],
    workgroup = [64, 64, 0], reduction = [0, 0, 32], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<64x64xf16>
!b = tensor<64x64xf16>
!c = tensor<64x64xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  %1 = linalg.map { arith.mulf } ins(%0, %0 : !c, !c) outs(%empty : !c)
  return %1 : !c
}

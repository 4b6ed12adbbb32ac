// IREE compiles this for gfx942 without a word, and half of the result is never written.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 2, 1] subgroup_size = 64>>
!input = tensor<512x512xf16>
!result = tensor<512x512xf32>
func.func @tuned(%a: !input, %b: !input, %c: !result) -> !result {
  %d = linalg.matmul {compilation_info = #config}
      ins(%a, %b : !input, !input) outs(%c : !result) -> !result
  return %d : !result
}

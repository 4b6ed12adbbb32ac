// With an intrinsic and a consumer, a copy of the initial value that leaves the registers is not
// shared.
// Build: iree-compile unfused-accumulator-copy.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: the op's results, or a diagnostic.
// Actual: it compiles. On random inputs when the generated code is emulated: 3968 of 4096 elements differ from numpy.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [32, 32, 0], reduction = [0, 0, 2], subgroup = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [128, 1, 1] subgroup_size = 64>>
!a = tensor<64x64xf16>
!b = tensor<64x64xf16>
!c = tensor<64x64xf32>
func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  %out = tensor.empty() : !c
  %1 = linalg.map { arith.mulf } ins(%0, %0 : !c, !c) outs(%out : !c)
  return %1 : !c
}

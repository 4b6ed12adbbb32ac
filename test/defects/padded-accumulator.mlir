// A padded intrinsic result that starts from data, or from a fill other than 0, stalls the
// compiler.
// Build: iree-compile padded-accumulator.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: the compiler is still running after 20 s.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], subgroup = [2, 2, 0], reduction = [0, 0, 2], padding = [64, 64, 32]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<80x64xf16>
!b = tensor<64x64xf16>
!c = tensor<80x64xf32>
func.func @kernel(%a: !a, %b: !b, %c: !c) -> !c {
  %d = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %d : !c
}

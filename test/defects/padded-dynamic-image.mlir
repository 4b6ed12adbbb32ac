// An implicit GEMM with a dynamic batch fails with `padding`.
// Build: iree-compile padded-dynamic-image.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: 'linalg.generic' op inferred input/output operand #0 has shape's dimension #2 to be greater than or equal to 140210077546252, but found 140210077546237.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [1, 1, 16, 32, 0], reduction = [0, 0, 0, 0, 2], subgroup = [1, 1, 1, 2, 0],
    padding = [1, 1, 16, 32, 32]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64,
    {gpu_pipeline_options = #iree_gpu.pipeline_options<use_igemm_convolution = true>}>>
!a = tensor<?x16x16x32xf16>
!b = tensor<3x3x32x64xf16>
!c = tensor<?x14x14x64xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %first = arith.constant 0 : index
  %rows = tensor.dim %a, %first : !a
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty(%rows) : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.conv_2d_nhwc_hwcf {compilation_info = #config} ins(%a, %b : !a, !b)
      outs(%c : !c) -> !c
  return %0 : !c
}

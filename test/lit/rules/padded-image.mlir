// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// A dynamic batch.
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
  // expected-error @below {{loop 0 of the convolution is dynamic, and IREE cannot compile `padding` on such an implicit GEMM (defect padded-dynamic-image) [padded-image]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.conv_2d_nhwc_hwcf {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A static one.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [1, 1, 16, 32, 0], reduction = [0, 0, 0, 0, 2], subgroup = [1, 1, 1, 2, 0],
    padding = [1, 1, 16, 32, 32]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64,
    {gpu_pipeline_options = #iree_gpu.pipeline_options<use_igemm_convolution = true>}>>
!a = tensor<2x16x16x32xf16>
!b = tensor<3x3x32x64xf16>
!c = tensor<2x14x14x64xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.conv_2d_nhwc_hwcf {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

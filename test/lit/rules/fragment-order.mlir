// RUN: kconfig-opt %s --verify-kernel-config --target sm_80 %{cases}

// N comes before M.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<NV_MMA_SYNC_F32_16x8x16_F16>, promote_operands = [0, 1],
    workgroup = [16, 16, 0], reduction = [0, 0, 32], subgroup_basis = [[1, 1, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [32, 1, 1] subgroup_size = 32>>
!a = tensor<32x64xf16>
!b = tensor<64x32xf16>
!c = tensor<32x32xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  // expected-error @below {{the loops of NV_MMA_SYNC_F32_16x8x16_F16 are M = 1, N = 0 and K = 2, but IREE hands it the right elements only if M comes first: its results would be wrong (defect mma-sync-loop-order) [fragment-order]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.contract indexing_maps = [
      affine_map<(n, m, k) -> (m, k)>,
      affine_map<(n, m, k) -> (k, n)>,
      affine_map<(n, m, k) -> (m, n)>]
      {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// M comes first.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<NV_MMA_SYNC_F32_16x8x16_F16>, promote_operands = [0, 1],
    workgroup = [16, 16, 0], reduction = [0, 0, 32], subgroup_basis = [[1, 1, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [32, 1, 1] subgroup_size = 32>>
!a = tensor<32x64xf16>
!b = tensor<64x32xf16>
!c = tensor<32x32xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.contract indexing_maps = [
      affine_map<(m, n, k) -> (m, k)>,
      affine_map<(m, n, k) -> (k, n)>,
      affine_map<(m, n, k) -> (m, n)>]
      {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// With a dynamic batch IREE makes no implicit GEMM, which would have put M first.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<NV_MMA_SYNC_F32_16x8x16_F16>, promote_operands = [0, 1],
    workgroup = [1, 16, 1, 16, 0], subgroup = [1, 1, 1, 2, 0], reduction = [0, 0, 0, 0, 1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [32, 1, 1] subgroup_size = 32,
    {gpu_pipeline_options = #iree_gpu.pipeline_options<use_igemm_convolution = true>}>>
!image = tensor<?x16x4x18xf16>
!filter = tensor<16x16x3x3xf16>
!c = tensor<?x16x2x16xf32>
func.func @f(%image: !image, %filter: !filter) -> !c {
  %start = arith.constant 0.0 : f32
  %first = arith.constant 0 : index
  %batch = tensor.dim %image, %first : !image
  %empty = tensor.empty(%batch) : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  // expected-error @below {{the loops of NV_MMA_SYNC_F32_16x8x16_F16 are M = 3, N = 1 and K = 4, but IREE hands it the right elements only if M comes first: its results would be wrong (defect mma-sync-loop-order) [fragment-order]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.conv_2d_nchw_fchw {compilation_info = #config}
      ins(%image, %filter : !image, !filter) outs(%c : !c) -> !c
  return %0 : !c
}

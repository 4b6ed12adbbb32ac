// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// The filter has its channels last, and the image first.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x4_F32>, promote_operands = [0, 1],
    workgroup = [16, 1, 16, 0, 0], reduction = [0, 0, 0, 1, 4], subgroup = [1, 1, 1, 0, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64,
    {gpu_pipeline_options = #iree_gpu.pipeline_options<use_igemm_convolution = true>}>>
!a = tensor<16x7x19xf32>
!b = tensor<16x4x4x16xf32>
!c = tensor<16x4x16xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  // expected-error @below {{the filter has the reduction loops in the order [4, 5, 3], but IREE gathers the patches of this implicit GEMM in the order [3, 4, 5]: weights meet the wrong pixels (defect gathered-patch-order) [patch-order]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.generic {indexing_maps = [
      affine_map<(f, h, w, c, x, y) -> (c, h + x, w + y)>,
      affine_map<(f, h, w, c, x, y) -> (f, x, y, c)>,
      affine_map<(f, h, w, c, x, y) -> (f, h, w)>],
      iterator_types = ["parallel", "parallel", "parallel", "reduction", "reduction", "reduction"],
      compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) {
  ^bb0(%pixel: f32, %weight: f32, %sum: f32):
    %term = arith.mulf %pixel, %weight : f32
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  } -> !c
  return %0 : !c
}

// -----

// Both have them first, so the three loops merge.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x4_F32>, promote_operands = [0, 1],
    workgroup = [16, 1, 16, 0], reduction = [0, 0, 0, 4], subgroup = [1, 1, 1, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64,
    {gpu_pipeline_options = #iree_gpu.pipeline_options<use_igemm_convolution = true>}>>
!a = tensor<16x7x19xf32>
!b = tensor<16x16x4x4xf32>
!c = tensor<16x4x16xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.generic {indexing_maps = [
      affine_map<(f, h, w, c, x, y) -> (c, h + x, w + y)>,
      affine_map<(f, h, w, c, x, y) -> (f, c, x, y)>,
      affine_map<(f, h, w, c, x, y) -> (f, h, w)>],
      iterator_types = ["parallel", "parallel", "parallel", "reduction", "reduction", "reduction"],
      compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) {
  ^bb0(%pixel: f32, %weight: f32, %sum: f32):
    %term = arith.mulf %pixel, %weight : f32
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  } -> !c
  return %0 : !c
}

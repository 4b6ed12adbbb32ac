// An implicit GEMM gathers patches channels first, whatever order the filter has.
// Build: iree-compile gathered-patch-order.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: the op's results, or a diagnostic.
// Actual: it compiles. On random inputs when the generated code is emulated: 1024 of 1024 elements differ from numpy.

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

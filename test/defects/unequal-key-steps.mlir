// Attention fails where its two intrinsics round the step over keys to different sizes.
// Build: iree-compile unequal-key-steps.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: 'linalg.pack' op tile size analysis did not determine a valid tile size.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 32, 0, 0, 64], reduction = [0, 0, 0, 8, 0], promote_operands = [0, 1, 2]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<2x32x64xf16>, %in1: tensor<2x64x64xf16>, %in2: tensor<2x64x64xf16>,
    %in3: f16) -> tensor<2x32x64xf16> {
  %empty = tensor.empty() : tensor<2x32x64xf16>
  %result = iree_linalg_ext.attention <indexing_maps = [affine_map<(b, m, h, k, n) -> (b, m, h)>,
      affine_map<(b, m, h, k, n) -> (b, k, h)>, affine_map<(b, m, h, k, n) -> (b, k, n)>,
      affine_map<(b, m, h, k, n) -> ()>, affine_map<(b, m, h, k, n) -> (b, m, n)>],
      decomposition_config = {qk_attrs = {lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_32x32x8_F16>,
      subgroup_basis = [[1, 1, 1, 1, 1], [0, 1, 2, 3]], promote_operands = [0, 1]}>},
      pv_attrs = {lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_32x32x8_F16>,
      subgroup_basis = [[1, 1, 1, 1, 1], [0, 1, 3, 4]],
      promote_operands = [1]}>}}> {compilation_info = #config}
      ins(%in0, %in1, %in2, %in3 : tensor<2x32x64xf16>, tensor<2x64x64xf16>, tensor<2x64x64xf16>, f16)
      outs(%empty : tensor<2x32x64xf16>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x32x64xf16>
  return %result : tensor<2x32x64xf16>
}

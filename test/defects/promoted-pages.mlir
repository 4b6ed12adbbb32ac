// Attention cannot promote keys that are gathered from pages.
// Build: iree-compile promoted-pages.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: 'vector.extract_strided_slice' op expected offsets dimension 0 to be confined to [0, 2).

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 16, 0, 0, 64], reduction = [0, 0, 0, 32, 0], promote_operands = [0, 1, 2]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<2x32x64xf16>, %pool: tensor<512x2x64xf16>, %pages: tensor<128xi64>,
    %in2: tensor<2x128x64xf16>, %in3: f16) -> tensor<2x32x64xf16> {
  %empty = tensor.empty() : tensor<2x32x64xf16>
  %room = tensor.empty() : tensor<128x2x64xf16>
  %in1 = iree_linalg_ext.gather dimension_map = [0]
      ins(%pool, %pages : tensor<512x2x64xf16>, tensor<128xi64>) outs(%room : tensor<128x2x64xf16>)
      -> tensor<128x2x64xf16>
  %result = iree_linalg_ext.attention <indexing_maps = [affine_map<(b, m, h, k, n) -> (b, m, h)>,
      affine_map<(b, m, h, k, n) -> (k, b, h)>, affine_map<(b, m, h, k, n) -> (b, k, n)>,
      affine_map<(b, m, h, k, n) -> ()>, affine_map<(b, m, h, k, n) -> (b, m, n)>],
      decomposition_config = {qk_attrs = {lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>,
      subgroup_basis = [[1, 1, 1, 1, 1], [0, 1, 2, 3]], promote_operands = [0, 1]}>},
      pv_attrs = {lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>,
      subgroup_basis = [[1, 1, 1, 1, 1], [0, 1, 3, 4]],
      promote_operands = [1]}>}}> {compilation_info = #config}
      ins(%in0, %in1, %in2, %in3 : tensor<2x32x64xf16>, tensor<128x2x64xf16>, tensor<2x128x64xf16>, f16)
      outs(%empty : tensor<2x32x64xf16>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x32x64xf16>
  return %result : tensor<2x32x64xf16>
}

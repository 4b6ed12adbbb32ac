// A `umax` of 2^63 or more is read as negative, so attention's last query tile is not masked.
// Build: iree-compile signed-bound-tile.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: 'func.func' op failed to distribute.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 16, 0, 0, 64], reduction = [0, 0, 0, 32, 0], promote_operands = [0, 1, 2]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<2x?x64xf16>, %in1: tensor<2x64x64xf16>, %in2: tensor<2x64x64xf16>,
    %in3: f16) -> tensor<2x?x64xf16> {
  %axis = arith.constant 1 : index
  %dim = tensor.dim %in0, %axis : tensor<2x?x64xf16>
  %n = util.assume.int %dim<umin = 1, umax = 18446744073709551615> : index
  %bounded = flow.tensor.tie_shape %in0 : tensor<2x?x64xf16>{%n}
  %empty = tensor.empty(%n) : tensor<2x?x64xf16>
  %result = iree_linalg_ext.attention <indexing_maps = [affine_map<(b, m, h, k, n) -> (b, m, h)>,
      affine_map<(b, m, h, k, n) -> (b, k, h)>, affine_map<(b, m, h, k, n) -> (b, k, n)>,
      affine_map<(b, m, h, k, n) -> ()>, affine_map<(b, m, h, k, n) -> (b, m, n)>],
      decomposition_config = {qk_attrs = {lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>,
      subgroup_basis = [[1, 1, 1, 1, 1], [0, 1, 2, 3]], promote_operands = [0, 1]}>},
      pv_attrs = {lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>,
      subgroup_basis = [[1, 1, 1, 1, 1], [0, 1, 3, 4]],
      promote_operands = [1]}>}}> {compilation_info = #config}
      ins(%bounded, %in1, %in2, %in3 : tensor<2x?x64xf16>, tensor<2x64x64xf16>, tensor<2x64x64xf16>, f16)
      outs(%empty : tensor<2x?x64xf16>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x?x64xf16>
  return %result : tensor<2x?x64xf16>
}

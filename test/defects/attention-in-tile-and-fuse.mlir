// TileAndFuse fails on attention.
// Build: iree-compile attention-in-tile-and-fuse.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: failed to run translation of source executable to target executable.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 64, 0, 0, 16], reduction = [0, 0, 0, 4, 0], thread = [1, 1, 0, 0, 16]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<2x64x16xf16>, %in1: tensor<2x64x16xf16>, %in2: tensor<2x64x16xf16>,
    %in3: f16) -> tensor<2x64x16xf16> {
  %empty = tensor.empty() : tensor<2x64x16xf16>
  %result = iree_linalg_ext.attention <indexing_maps = [affine_map<(b, m, h, k, n) -> (b, m, h)>,
      affine_map<(b, m, h, k, n) -> (b, k, h)>, affine_map<(b, m, h, k, n) -> (b, k, n)>,
      affine_map<(b, m, h, k, n) -> ()>,
      affine_map<(b, m, h, k, n) -> (b, m, n)>]> {compilation_info = #config}
      ins(%in0, %in1, %in2, %in3 : tensor<2x64x16xf16>, tensor<2x64x16xf16>, tensor<2x64x16xf16>, f16)
      outs(%empty : tensor<2x64x16xf16>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x64x16xf16>
  return %result : tensor<2x64x16xf16>
}

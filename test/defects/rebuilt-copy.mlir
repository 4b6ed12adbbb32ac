// Generalising `linalg.transpose` or `linalg.copy` drops its `compilation_info`.
// Build: iree-compile rebuilt-copy.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: the dispatch has this config, or a diagnostic says that it was dropped.
// Actual: with --compile-to=executable-configurations, the dispatch has another config.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [8, 8], thread = [1, 1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<64x32xf32>) -> tensor<32x64xf32> {
  %empty = tensor.empty() : tensor<32x64xf32>
  %result = linalg.transpose ins(%in0 : tensor<64x32xf32>)
      outs(%empty : tensor<32x64xf32>) permutation = [1, 0] {compilation_info = #config}
  return %result : tensor<32x64xf32>
}

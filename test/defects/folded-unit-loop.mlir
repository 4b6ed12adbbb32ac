// Folding a loop of extent 1 drops the op's `compilation_info`.
// Build: iree-compile folded-unit-loop.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: the dispatch has this config, or a diagnostic says that it was dropped.
// Actual: with --compile-to=executable-configurations, the dispatch has another config.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 64, 0], reduction = [0, 0, 4], thread = [1, 1, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<1x64x16xf32>) -> tensor<1x64xf32> {
  %empty = tensor.empty() : tensor<1x64xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x64xf32>) -> tensor<1x64xf32>
  %result = linalg.generic {indexing_maps = [affine_map<(a, b, c) -> (a, b, c)>,
      affine_map<(a, b, c) -> (a, b)>], iterator_types = ["parallel", "parallel", "reduction"],
      compilation_info = #config} ins(%in0 : tensor<1x64x16xf32>) outs(%init : tensor<1x64xf32>) {
  ^bb0(%x0: f32, %x1: f32):
    %y = arith.addf %x0, %x1 : f32
    linalg.yield %y : f32
  } -> tensor<1x64xf32>
  return %result : tensor<1x64xf32>
}

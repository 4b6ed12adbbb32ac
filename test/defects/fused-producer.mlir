// Fusing an elementwise producer drops its consumer's `compilation_info`.
// Build: iree-compile fused-producer.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: the dispatch has this config, or a diagnostic says that it was dropped.
// Actual: with --compile-to=executable-configurations, the dispatch has another config.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [8, 8], thread = [1, 1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<16x32xf32>, %in1: tensor<32xf32>) -> tensor<16x32xf32> {
  %empty = tensor.empty() : tensor<16x32xf32>
  %made_empty = tensor.empty() : tensor<32xf32>
  %made = linalg.generic {indexing_maps = [affine_map<(a) -> (a)>, affine_map<(a) -> (a)>],
      iterator_types = ["parallel"]} ins(%in1 : tensor<32xf32>) outs(%made_empty : tensor<32xf32>) {
  ^bb0(%x0: f32, %x1: f32):
    %y = arith.addf %x0, %x0 : f32
    linalg.yield %y : f32
  } -> tensor<32xf32>
  %result = linalg.generic {indexing_maps = [affine_map<(a, b) -> (a, b)>,
      affine_map<(a, b) -> (b)>, affine_map<(a, b) -> (a, b)>],
      iterator_types = ["parallel", "parallel"], compilation_info = #config}
      ins(%in0, %made : tensor<16x32xf32>, tensor<32xf32>) outs(%empty : tensor<16x32xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32):
    %y = arith.addf %x0, %x1 : f32
    linalg.yield %y : f32
  } -> tensor<16x32xf32>
  return %result : tensor<16x32xf32>
}

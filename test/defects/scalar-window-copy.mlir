// On CUDA, an unvectorised window op cannot copy its initial value for a consumer.
// Build: iree-compile scalar-window-copy.mlir --iree-hal-target-device=cuda --iree-cuda-target=sm_80 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: failed to bufferize op.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 1, 1, 1, 0, 0], reduction = [0, 0, 0, 0, 3, 3], thread = [1, 1, 1, 1, 0, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [32, 1, 1] subgroup_size = 32>>
func.func @kernel(%in0: tensor<2x10x10x8xf32>, %in1: tensor<3x3x8xf32>, %init: tensor<2x8x8x8xf32>)
    -> (tensor<2x8x8x8xf32>) {
  %result = linalg.depthwise_conv_2d_nhwc_hwc {strides = dense<1> : tensor<2xi64>,
      compilation_info = #config} ins(%in0, %in1 : tensor<2x10x10x8xf32>, tensor<3x3x8xf32>)
      outs(%init : tensor<2x8x8x8xf32>) -> tensor<2x8x8x8xf32>
  %fused_empty = tensor.empty() : tensor<2x8x8x8xf32>
  %fused = linalg.generic {indexing_maps = [affine_map<(a, b, c, d) -> (a, b, c, d)>,
      affine_map<(a, b, c, d) -> (a, b, c, d)>],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%result : tensor<2x8x8x8xf32>) outs(%fused_empty : tensor<2x8x8x8xf32>) {
  ^bb0(%x0: f32, %x1: f32):
    %y = arith.mulf %x0, %x0 : f32
    linalg.yield %y : f32
  } -> tensor<2x8x8x8xf32>
  return %fused : tensor<2x8x8x8xf32>
}

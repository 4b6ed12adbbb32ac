// TileAndFuse fails where `padding` lengthens a window loop.
// Build: iree-compile ragged-window-step.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: 'linalg.generic' op inferred input/output operand #0 has shape's dimension #2 to be greater than or equal to 11, but found 10.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 1, 8, 8, 0, 0], reduction = [0, 0, 0, 0, 1, 2], thread = [1, 1, 1, 1, 0, 0],
    padding = [1, 1, 8, 8, 1, 2]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<2x10x10x8xf32>, %in1: tensor<3x3x8xf32>, %init: tensor<2x8x8x8xf32>)
    -> tensor<2x8x8x8xf32> {
  %result = linalg.depthwise_conv_2d_nhwc_hwc {strides = dense<1> : tensor<2xi64>,
      compilation_info = #config} ins(%in0, %in1 : tensor<2x10x10x8xf32>, tensor<3x3x8xf32>)
      outs(%init : tensor<2x8x8x8xf32>) -> tensor<2x8x8x8xf32>
  return %result : tensor<2x8x8x8xf32>
}

// VectorDistribute fails on an NCHW convolution whose tiles need masks.
// Build: iree-compile masked-channels-first.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: 'func.func' op failed to distribute.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    lane_basis = [[1, 8, 1, 8, 1, 1, 1], [0, 1, 2, 3, 4, 5, 6]],
    subgroup_basis = [[1, 1, 1, 1, 1, 1, 1], [0, 1, 2, 3, 4, 5, 6]], thread = [0, 0, 0, 0, 0, 0, 0],
    workgroup = [1, 8, 1, 8, 0, 0, 0], reduction = [0, 0, 0, 0, 1, 1, 1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<2x8x8x8xf32>, %in1: tensor<8x8x3x3xf32>) -> tensor<2x8x6x6xf32> {
  %empty = tensor.empty() : tensor<2x8x6x6xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<2x8x6x6xf32>) -> tensor<2x8x6x6xf32>
  %result = linalg.conv_2d_nchw_fchw {strides = dense<1> : tensor<2xi64>,
      compilation_info = #config} ins(%in0, %in1 : tensor<2x8x8x8xf32>, tensor<8x8x3x3xf32>)
      outs(%init : tensor<2x8x6x6xf32>) -> tensor<2x8x6x6xf32>
  return %result : tensor<2x8x6x6xf32>
}

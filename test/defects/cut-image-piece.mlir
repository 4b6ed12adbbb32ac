// TileAndFuse cannot copy a dynamic convolution's initial value where a thread tile is cut short.
// Build: iree-compile cut-image-piece.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: failed to bufferize op.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 1, 8, 4, 0, 0], reduction = [0, 0, 0, 0, 1, 1], thread = [1, 1, 1, 4, 0, 0],
    promote_operands = [0, 1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<?x10x10x6xf32>, %in1: tensor<3x3x6xf32>, %init: tensor<?x8x8x6xf32>)
    -> (tensor<?x8x8x6xf32>) {
  %axis0 = arith.constant 0 : index
  %size0 = tensor.dim %in0, %axis0 : tensor<?x10x10x6xf32>
  %result = linalg.depthwise_conv_2d_nhwc_hwc {strides = dense<1> : tensor<2xi64>,
      compilation_info = #config} ins(%in0, %in1 : tensor<?x10x10x6xf32>, tensor<3x3x6xf32>)
      outs(%init : tensor<?x8x8x6xf32>) -> tensor<?x8x8x6xf32>
  %fused_empty = tensor.empty(%size0) : tensor<?x8x8x6xf32>
  %fused = linalg.generic {indexing_maps = [affine_map<(a, b, c, d) -> (a, b, c, d)>,
      affine_map<(a, b, c, d) -> (a, b, c, d)>],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%result : tensor<?x8x8x6xf32>) outs(%fused_empty : tensor<?x8x8x6xf32>) {
  ^bb0(%x0: f32, %x1: f32):
    %y = arith.mulf %x0, %x0 : f32
    linalg.yield %y : f32
  } -> tensor<?x8x8x6xf32>
  return %fused : tensor<?x8x8x6xf32>
}

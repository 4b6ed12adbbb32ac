// BaseDistribute fails where four loops have thread tiles.
// Build: iree-compile four-thread-loops.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=llvmpipe -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: index 4 out of bounds for 'vector<3xi32>'.

#config = #iree_codegen.compilation_info<
 
      lowering_config = #iree_codegen.lowering_config<tile_sizes = [[2, 6, 8, 8], [1, 2, 4, 2], [0, 0, 0, 0, 3, 1, 3]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseDistribute> workgroup_size = [4, 2, 3]>>
func.func @kernel(%in0: tensor<2x3x10x10xf32>, %in1: tensor<12x3x3x3xf32>) -> tensor<2x12x8x8xf32> {
  %empty = tensor.empty() : tensor<2x12x8x8xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<2x12x8x8xf32>) -> tensor<2x12x8x8xf32>
  %result = linalg.conv_2d_nchw_fchw {strides = dense<1> : tensor<2xi64>,
      compilation_info = #config} ins(%in0, %in1 : tensor<2x3x10x10xf32>, tensor<12x3x3x3xf32>)
      outs(%init : tensor<2x12x8x8xf32>) -> tensor<2x12x8x8xf32>
  return %result : tensor<2x12x8x8xf32>
}

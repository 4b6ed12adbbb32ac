// VectorDistribute with an intrinsic fails on a strided convolution.
// Build: iree-compile strided-window.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: Unable to set intrinsic layouts on operation based on given lowering config.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    reduction = [0, 0, 0, 0, 1, 1, 16], workgroup = [1, 1, 16, 16, 0, 0, 0],
    subgroup_basis = [[1, 1, 1, 1, 1, 1, 1], [0, 1, 2, 3, 4, 5, 6]],
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<2x33x33x16xf16>, %in1: tensor<3x3x16x16xf16>)
    -> tensor<2x16x16x16xf32> {
  %empty = tensor.empty() : tensor<2x16x16x16xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<2x16x16x16xf32>)
      -> tensor<2x16x16x16xf32>
  %result = linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>,
      compilation_info = #config} ins(%in0, %in1 : tensor<2x33x33x16xf16>, tensor<3x3x16x16xf16>)
      outs(%init : tensor<2x16x16x16xf32>) -> tensor<2x16x16x16xf32>
  return %result : tensor<2x16x16x16xf32>
}

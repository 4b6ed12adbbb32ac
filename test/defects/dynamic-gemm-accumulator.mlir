// A dynamic implicit GEMM cannot accumulate into an existing tensor.
// Build: iree-compile dynamic-gemm-accumulator.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: failed to bufferize op.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 1, 16, 16, 0], reduction = [0, 0, 0, 0, 1], subgroup = [1, 1, 1, 1, 0],
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64,
    {gpu_pipeline_options = #iree_gpu.pipeline_options<use_igemm_convolution = true>}>>
func.func @kernel(%in0: tensor<?x18x18x16xf16>, %in1: tensor<3x3x16x16xf16>,
    %init: tensor<?x16x16x16xf32>) -> tensor<?x16x16x16xf32> {
  %axis0 = arith.constant 0 : index
  %size0 = tensor.dim %in0, %axis0 : tensor<?x18x18x16xf16>
  %result = linalg.conv_2d_nhwc_hwcf {strides = dense<1> : tensor<2xi64>,
      compilation_info = #config} ins(%in0, %in1 : tensor<?x18x18x16xf16>, tensor<3x3x16x16xf16>)
      outs(%init : tensor<?x16x16x16xf32>) -> tensor<?x16x16x16xf32>
  return %result : tensor<?x16x16x16xf32>
}

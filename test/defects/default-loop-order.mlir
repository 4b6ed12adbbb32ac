// The default config for a 1×1 NCHW convolution on CUDA permutes the `mma.sync` fragments.
// Build: iree-compile default-loop-order.mlir --iree-hal-target-device=cuda --iree-cuda-target=sm_80 -o out.vmfb
// Expected: the op's results.
// Actual: it compiles. On random inputs when the generated code is emulated: 1024 of 2048 elements differ from numpy.

func.func @kernel(%in0: tensor<1x32x8x8xf16>, %in1: tensor<32x32x1x1xf16>) -> tensor<1x32x8x8xf32> {
  %empty = tensor.empty() : tensor<1x32x8x8xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x32x8x8xf32>) -> tensor<1x32x8x8xf32>
  %result = linalg.conv_2d_nchw_fchw {strides = dense<1> : tensor<2xi64>}
      ins(%in0, %in1 : tensor<1x32x8x8xf16>, tensor<32x32x1x1xf16>)
      outs(%init : tensor<1x32x8x8xf32>) -> tensor<1x32x8x8xf32>
  return %result : tensor<1x32x8x8xf32>
}

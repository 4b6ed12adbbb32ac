// --target gfx90a
func.func @kernel(%in0: tensor<3x6x24x2xbf16>, %in1: tensor<3x3x2x1xbf16>) -> tensor<3x2x20x2x1xf32> {
  %empty = tensor.empty() : tensor<3x2x20x2x1xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<3x2x20x2x1xf32>) -> tensor<3x2x20x2x1xf32>
  %result = linalg.depthwise_conv_2d_nhwc_hwcm {strides = dense<1> : tensor<2xi64>, dilations = dense<2> : tensor<2xi64>} ins(%in0, %in1 : tensor<3x6x24x2xbf16>, tensor<3x3x2x1xbf16>) outs(%init : tensor<3x2x20x2x1xf32>) -> tensor<3x2x20x2x1xf32>
  return %result : tensor<3x2x20x2x1xf32>
}

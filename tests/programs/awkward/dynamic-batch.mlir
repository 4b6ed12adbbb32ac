// --target sm_89
func.func @kernel(%in0: tensor<?x2x20x6xf16>, %in1: tensor<197x2x3x3xf16>, %size0: index) -> tensor<?x197x16x2xf32> {
  %empty = tensor.empty(%size0) : tensor<?x197x16x2xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x197x16x2xf32>) -> tensor<?x197x16x2xf32>
  %result = linalg.conv_2d_nchw_fchw {strides = dense<1> : tensor<2xi64>, dilations = dense<2> : tensor<2xi64>} ins(%in0, %in1 : tensor<?x2x20x6xf16>, tensor<197x2x3x3xf16>) outs(%init : tensor<?x197x16x2xf32>) -> tensor<?x197x16x2xf32>
  return %result : tensor<?x197x16x2xf32>
}

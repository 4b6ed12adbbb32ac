// --target sm_89
func.func @kernel(%in0: tensor<256x?xbf16>, %in1: tensor<?x2xbf16>) -> tensor<256x2xf32> {
  %empty = tensor.empty() : tensor<256x2xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<256x2xf32>) -> tensor<256x2xf32>
  %result = linalg.matmul ins(%in0, %in1 : tensor<256x?xbf16>, tensor<?x2xbf16>) outs(%init : tensor<256x2xf32>) -> tensor<256x2xf32>
  return %result : tensor<256x2xf32>
}

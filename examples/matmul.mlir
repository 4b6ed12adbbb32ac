// A transformer's feed-forward layer: f16 inputs, f32 accumulation.
func.func @ffn(%x: tensor<2048x1024xf16>, %w: tensor<1024x4096xf16>) -> tensor<2048x4096xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<2048x4096xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<2048x4096xf32>) -> tensor<2048x4096xf32>
  %y = linalg.matmul
      ins(%x, %w : tensor<2048x1024xf16>, tensor<1024x4096xf16>)
      outs(%init : tensor<2048x4096xf32>) -> tensor<2048x4096xf32>
  return %y : tensor<2048x4096xf32>
}

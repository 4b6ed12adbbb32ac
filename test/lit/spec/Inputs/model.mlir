func.func @square(%a: tensor<512x512xf16>, %b: tensor<512x512xf16>, %c: tensor<512x512xf32>) -> tensor<512x512xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<512x512xf16>, tensor<512x512xf16>) outs(%c : tensor<512x512xf32>) -> tensor<512x512xf32>
  return %0 : tensor<512x512xf32>
}
func.func @ragged(%a: tensor<256x500xf16>, %b: tensor<500x500xf16>, %c: tensor<256x500xf32>) -> tensor<256x500xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<256x500xf16>, tensor<500x500xf16>) outs(%c : tensor<256x500xf32>) -> tensor<256x500xf32>
  return %0 : tensor<256x500xf32>
}
func.func @plain(%a: tensor<128x128xf16>, %b: tensor<128x512xf16>, %c: tensor<128x512xf32>) -> tensor<128x512xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<128x128xf16>, tensor<128x512xf16>) outs(%c : tensor<128x512xf32>) -> tensor<128x512xf32>
  return %0 : tensor<128x512xf32>
}

func.func @f(%v1: tensor<128x512xf16>, %v2: tensor<512x128xf16>, %v7: tensor<8x128x128xf32>) -> (tensor<8x128x128xf32>) {
  %v3 = tensor.empty() : tensor<128x128xf32>
  %v4 = arith.constant 0.0 : f32
  %v5 = linalg.fill ins(%v4 : f32) outs(%v3 : tensor<128x128xf32>) -> tensor<128x128xf32>
  %v6 = linalg.matmul  ins(%v1, %v2 : tensor<128x512xf16>, tensor<512x128xf16>) outs(%v5 : tensor<128x128xf32>) -> tensor<128x128xf32>
  %v8 = tensor.empty() : tensor<8x128x128xf32>
  %v9 = linalg.generic {indexing_maps = [affine_map<(b, m, n) -> (m, n)>, affine_map<(b, m, n) -> (b, m, n)>, affine_map<(b, m, n) -> (b, m, n)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%v6, %v7 : tensor<128x128xf32>, tensor<8x128x128xf32>) outs(%v8 : tensor<8x128x128xf32>) {
  ^bb0(%i0: f32, %i1: f32, %o0: f32):
    %r = arith.addf %i0, %i1 : f32
    linalg.yield %r : f32
  } -> (tensor<8x128x128xf32>)
  return %v9 : tensor<8x128x128xf32>
}

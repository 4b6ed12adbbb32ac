func.func @f(%v1: tensor<1024x8x128xi4>, %v2: tensor<1024x8xf16>, %v3: tensor<1024x8xf16>, %v6: tensor<128x8x128xf16>) -> (tensor<128x1024xf32>) {
  %v4 = tensor.empty() : tensor<1024x8x128xf16>
  %v5 = linalg.generic {indexing_maps = [affine_map<(n, g, k) -> (n, g, k)>, affine_map<(n, g, k) -> (n, g)>, affine_map<(n, g, k) -> (n, g)>, affine_map<(n, g, k) -> (n, g, k)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%v1, %v2, %v3 : tensor<1024x8x128xi4>, tensor<1024x8xf16>, tensor<1024x8xf16>) outs(%v4 : tensor<1024x8x128xf16>) {
  ^bb0(%i0: i4, %i1: f16, %i2: f16, %o0: f16):
    %a = arith.extui %i0 : i4 to i32
    %c = arith.uitofp %a : i32 to f16
    %d = arith.subf %c, %i2 : f16
    %r = arith.mulf %d, %i1 : f16
    linalg.yield %r : f16
  } -> (tensor<1024x8x128xf16>)
  %v7 = tensor.empty() : tensor<128x1024xf32>
  %v8 = arith.constant 0.0 : f32
  %v9 = linalg.fill ins(%v8 : f32) outs(%v7 : tensor<128x1024xf32>) -> tensor<128x1024xf32>
  %v10 = linalg.generic {indexing_maps = [affine_map<(m, n, g, k) -> (m, g, k)>, affine_map<(m, n, g, k) -> (n, g, k)>, affine_map<(m, n, g, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction", "reduction"]} ins(%v6, %v5 : tensor<128x8x128xf16>, tensor<1024x8x128xf16>) outs(%v9 : tensor<128x1024xf32>) {
  ^bb0(%i0: f16, %i1: f16, %o0: f32):
    %x = arith.extf %i0 : f16 to f32
    %y = arith.extf %i1 : f16 to f32
    %a = arith.mulf %x, %y : f32
    %r = arith.addf %a, %o0 : f32
    linalg.yield %r : f32
  } -> (tensor<128x1024xf32>)
  return %v10 : tensor<128x1024xf32>
}

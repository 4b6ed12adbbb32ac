func.func @f(%v1: tensor<32x4096xf32>, %v6: tensor<4096xf32>) -> (tensor<32x4096xf32>) {
  %v2 = tensor.empty() : tensor<32xf32>
  %v3 = arith.constant 0.0 : f32
  %v4 = linalg.fill ins(%v3 : f32) outs(%v2 : tensor<32xf32>) -> tensor<32xf32>
  %v5 = linalg.generic {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m)>], iterator_types = ["parallel", "reduction"]} ins(%v1 : tensor<32x4096xf32>) outs(%v4 : tensor<32xf32>) {
  ^bb0(%i0: f32, %o0: f32):
    %a = arith.mulf %i0, %i0 : f32
    %r = arith.addf %a, %o0 : f32
    linalg.yield %r : f32
  } -> (tensor<32xf32>)
  %v7 = tensor.empty() : tensor<32x4096xf32>
  %v8 = linalg.generic {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m)>, affine_map<(m, k) -> (k)>, affine_map<(m, k) -> (m, k)>], iterator_types = ["parallel", "parallel"]} ins(%v1, %v5, %v6 : tensor<32x4096xf32>, tensor<32xf32>, tensor<4096xf32>) outs(%v7 : tensor<32x4096xf32>) {
  ^bb0(%i0: f32, %i1: f32, %i2: f32, %o0: f32):
    %q = math.rsqrt %i1 : f32
    %a = arith.mulf %i0, %q : f32
    %r = arith.mulf %a, %i2 : f32
    linalg.yield %r : f32
  } -> (tensor<32x4096xf32>)
  return %v8 : tensor<32x4096xf32>
}

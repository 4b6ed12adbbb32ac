func.func @f(%v1: tensor<64x4096xf32>) -> (tensor<64xf32>, tensor<64xf32>) {
  %v2 = tensor.empty() : tensor<64xf32>
  %v3 = arith.constant 0.0 : f32
  %v4 = linalg.fill ins(%v3 : f32) outs(%v2 : tensor<64xf32>) -> tensor<64xf32>
  %v5 = tensor.empty() : tensor<64xf32>
  %v6 = arith.constant 0.0 : f32
  %v7 = linalg.fill ins(%v6 : f32) outs(%v5 : tensor<64xf32>) -> tensor<64xf32>
  %v8, %v9 = linalg.generic {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m)>, affine_map<(m, k) -> (m)>], iterator_types = ["parallel", "reduction"]} ins(%v1 : tensor<64x4096xf32>) outs(%v4, %v7 : tensor<64xf32>, tensor<64xf32>) {
  ^bb0(%i0: f32, %o0: f32, %o1: f32):
    %s = arith.addf %i0, %o0 : f32
    %q = arith.mulf %i0, %i0 : f32
    %t = arith.addf %q, %o1 : f32
    linalg.yield %s, %t : f32, f32
  } -> (tensor<64xf32>, tensor<64xf32>)
  return %v8, %v9 : tensor<64xf32>, tensor<64xf32>
}

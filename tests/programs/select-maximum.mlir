func.func @f(%v1: tensor<16x4096xf32>) -> (tensor<16xf32>) {
  %v2 = tensor.empty() : tensor<16xf32>
  %v3 = arith.constant 0.0 : f32
  %v4 = linalg.fill ins(%v3 : f32) outs(%v2 : tensor<16xf32>) -> tensor<16xf32>
  %v5 = linalg.generic {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m)>], iterator_types = ["parallel", "reduction"]} ins(%v1 : tensor<16x4096xf32>) outs(%v4 : tensor<16xf32>) {
  ^bb0(%i0: f32, %o0: f32):
    %c = arith.cmpf ogt, %i0, %o0 : f32
    %r = arith.select %c, %i0, %o0 : f32
    linalg.yield %r : f32
  } -> (tensor<16xf32>)
  return %v5 : tensor<16xf32>
}

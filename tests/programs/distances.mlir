func.func @f(%v1: tensor<256x128xf32>, %v2: tensor<256x128xf32>) -> (tensor<256x256xf32>) {
  %v3 = tensor.empty() : tensor<256x256xf32>
  %v4 = arith.constant 0.0 : f32
  %v5 = linalg.fill ins(%v4 : f32) outs(%v3 : tensor<256x256xf32>) -> tensor<256x256xf32>
  %v6 = linalg.generic {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%v1, %v2 : tensor<256x128xf32>, tensor<256x128xf32>) outs(%v5 : tensor<256x256xf32>) {
  ^bb0(%i0: f32, %i1: f32, %o0: f32):
    %d = arith.subf %i0, %i1 : f32
    %a = arith.mulf %d, %d : f32
    %r = arith.addf %a, %o0 : f32
    linalg.yield %r : f32
  } -> (tensor<256x256xf32>)
  return %v6 : tensor<256x256xf32>
}

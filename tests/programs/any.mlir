func.func @f(%v1: tensor<16x4096xi1>) -> (tensor<16xi1>) {
  %v2 = tensor.empty() : tensor<16xi1>
  %v3 = arith.constant 0 : i1
  %v4 = linalg.fill ins(%v3 : i1) outs(%v2 : tensor<16xi1>) -> tensor<16xi1>
  %v5 = linalg.generic {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m)>], iterator_types = ["parallel", "reduction"]} ins(%v1 : tensor<16x4096xi1>) outs(%v4 : tensor<16xi1>) {
  ^bb0(%i0: i1, %o0: i1):
    %r = arith.ori %i0, %o0 : i1
    linalg.yield %r : i1
  } -> (tensor<16xi1>)
  return %v5 : tensor<16xi1>
}

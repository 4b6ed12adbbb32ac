func.func @f(%v1: tensor<4x32000xf32>) -> (tensor<4xi64>) {
  %v2 = tensor.empty() : tensor<4xf32>
  %v3 = arith.constant 0xFF800000 : f32
  %v4 = linalg.fill ins(%v3 : f32) outs(%v2 : tensor<4xf32>) -> tensor<4xf32>
  %v5 = tensor.empty() : tensor<4xi64>
  %v6 = arith.constant 0 : i64
  %v7 = linalg.fill ins(%v6 : i64) outs(%v5 : tensor<4xi64>) -> tensor<4xi64>
  %v8, %v9 = linalg.generic {indexing_maps = [affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m)>, affine_map<(m, k) -> (m)>], iterator_types = ["parallel", "reduction"]} ins(%v1 : tensor<4x32000xf32>) outs(%v4, %v7 : tensor<4xf32>, tensor<4xi64>) {
  ^bb0(%i0: f32, %o0: f32, %o1: i64):
    %k = linalg.index 1 : index
    %j = arith.index_cast %k : index to i64
    %m = arith.maximumf %i0, %o0 : f32
    %c = arith.cmpf ogt, %i0, %o0 : f32
    %s = arith.select %c, %j, %o1 : i64
    linalg.yield %m, %s : f32, i64
  } -> (tensor<4xf32>, tensor<4xi64>)
  return %v9 : tensor<4xi64>
}

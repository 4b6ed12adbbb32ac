// --target gfx1201
func.func @kernel(%in0: tensor<7x576x32xf32>, %in1: tensor<7x500x32xf32>, %in2: tensor<7x500x32xf32>, %in3: f32) -> tensor<7x576x32xf32> {
  %empty = tensor.empty() : tensor<7x576x32xf32>
  %result = iree_linalg_ext.attention <indexing_maps = [affine_map<(b, m, h, k, n) -> (b, m, h)>, affine_map<(b, m, h, k, n) -> (b, k, h)>, affine_map<(b, m, h, k, n) -> (b, k, n)>, affine_map<(b, m, h, k, n) -> ()>, affine_map<(b, m, h, k, n) -> (b, m, n)>]> ins(%in0, %in1, %in2, %in3 : tensor<7x576x32xf32>, tensor<7x500x32xf32>, tensor<7x500x32xf32>, f32) outs(%empty : tensor<7x576x32xf32>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<7x576x32xf32>
  return %result : tensor<7x576x32xf32>
}

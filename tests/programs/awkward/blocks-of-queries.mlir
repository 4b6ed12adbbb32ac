// --target gfx1100
func.func @kernel(%in0: tensor<1x3x?x128xf16>, %in1: tensor<1x3x77x128xf16>, %in2: tensor<1x3x77x128xf16>, %in3: f16, %in4: tensor<1x3x?x77xf16>, %length: index) -> tensor<1x3x?x128xf16> {
  %n = util.assume.int %length<umin = 32, udiv = 32> : index
  %sized0 = flow.tensor.tie_shape %in0 : tensor<1x3x?x128xf16>{%n}
  %sized4 = flow.tensor.tie_shape %in4 : tensor<1x3x?x77xf16>{%n}
  %empty = tensor.empty(%n) : tensor<1x3x?x128xf16>
  %result = iree_linalg_ext.attention <indexing_maps = [affine_map<(a, b, m, n, h, k) -> (a, b, m, h)>, affine_map<(a, b, m, n, h, k) -> (a, b, k, h)>, affine_map<(a, b, m, n, h, k) -> (a, b, k, n)>, affine_map<(a, b, m, n, h, k) -> ()>, affine_map<(a, b, m, n, h, k) -> (a, b, m, k)>, affine_map<(a, b, m, n, h, k) -> (a, b, m, n)>]> ins(%sized0, %in1, %in2, %in3, %sized4 : tensor<1x3x?x128xf16>, tensor<1x3x77x128xf16>, tensor<1x3x77x128xf16>, f16, tensor<1x3x?x77xf16>) outs(%empty : tensor<1x3x?x128xf16>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<1x3x?x128xf16>
  return %result : tensor<1x3x?x128xf16>
}

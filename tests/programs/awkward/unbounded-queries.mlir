// --target gfx942
func.func @kernel(%in0: tensor<2x?x4x64xf16>, %in1: tensor<2x128x4x64xf16>, %in2: tensor<2x128x4x64xf16>, %in3: f16, %length: index) -> tensor<2x4x?x64xf16> {
  %n = util.assume.int %length<umin = 1, udiv = 1> : index
  %sized0 = flow.tensor.tie_shape %in0 : tensor<2x?x4x64xf16>{%n}
  %empty = tensor.empty(%n) : tensor<2x4x?x64xf16>
  %result = iree_linalg_ext.attention <indexing_maps = [affine_map<(a, b, m, n, h, k) -> (a, m, b, h)>, affine_map<(a, b, m, n, h, k) -> (a, k, b, h)>, affine_map<(a, b, m, n, h, k) -> (a, k, b, n)>, affine_map<(a, b, m, n, h, k) -> ()>, affine_map<(a, b, m, n, h, k) -> (a, b, m, n)>]> ins(%sized0, %in1, %in2, %in3 : tensor<2x?x4x64xf16>, tensor<2x128x4x64xf16>, tensor<2x128x4x64xf16>, f16) outs(%empty : tensor<2x4x?x64xf16>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x4x?x64xf16>
  return %result : tensor<2x4x?x64xf16>
}

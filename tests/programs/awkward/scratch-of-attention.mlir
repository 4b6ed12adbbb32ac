// --target gfx1100
func.func @kernel(%in0: tensor<1x2x32xf16>, %in1: tensor<1x4096x32xf16>, %in2: tensor<1x4096x32xf16>, %in3: f16, %in4: tensor<1x2x4096xf16>) -> tensor<1x2x32xf16> {
  %empty = tensor.empty() : tensor<1x2x32xf16>
  %result = iree_linalg_ext.attention <indexing_maps = [affine_map<(b, m, h, k, n) -> (b, m, h)>, affine_map<(b, m, h, k, n) -> (b, k, h)>, affine_map<(b, m, h, k, n) -> (b, k, n)>, affine_map<(b, m, h, k, n) -> ()>, affine_map<(b, m, h, k, n) -> (b, m, k)>, affine_map<(b, m, h, k, n) -> (b, m, n)>]> ins(%in0, %in1, %in2, %in3, %in4 : tensor<1x2x32xf16>, tensor<1x4096x32xf16>, tensor<1x4096x32xf16>, f16, tensor<1x2x4096xf16>) outs(%empty : tensor<1x2x32xf16>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<1x2x32xf16>
  return %result : tensor<1x2x32xf16>
}

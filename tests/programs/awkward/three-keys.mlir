// --target sm_80
func.func @kernel(%in0: tensor<1x256x256xf16>, %in1: tensor<1x3x256xf16>, %in2: tensor<1x3x256xf16>, %in3: f16) -> tensor<1x256x256xf16> {
  %empty = tensor.empty() : tensor<1x256x256xf16>
  %result = iree_linalg_ext.attention <indexing_maps = [affine_map<(b, m, h, k, n) -> (b, m, h)>, affine_map<(b, m, h, k, n) -> (b, k, h)>, affine_map<(b, m, h, k, n) -> (b, k, n)>, affine_map<(b, m, h, k, n) -> ()>, affine_map<(b, m, h, k, n) -> (b, m, n)>]> ins(%in0, %in1, %in2, %in3 : tensor<1x256x256xf16>, tensor<1x3x256xf16>, tensor<1x3x256xf16>, f16) outs(%empty : tensor<1x256x256xf16>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<1x256x256xf16>
  return %result : tensor<1x256x256xf16>
}

// Self-attention: 2 sequences, 8 heads of 64, 1024 tokens.
!heads = tensor<2x8x1024x64xf16>
func.func @attention(%q: !heads, %k: !heads, %v: !heads) -> !heads {
  %scale = arith.constant 0.125 : f16
  %empty = tensor.empty() : !heads
  %out = iree_linalg_ext.attention <indexing_maps = [
      affine_map<(b, h, m, k1, k2, n) -> (b, h, m, k1)>,
      affine_map<(b, h, m, k1, k2, n) -> (b, h, k2, k1)>,
      affine_map<(b, h, m, k1, k2, n) -> (b, h, k2, n)>,
      affine_map<(b, h, m, k1, k2, n) -> ()>,
      affine_map<(b, h, m, k1, k2, n) -> (b, h, m, n)>]>
      ins(%q, %k, %v, %scale : !heads, !heads, !heads, f16) outs(%empty : !heads) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> !heads
  return %out : !heads
}

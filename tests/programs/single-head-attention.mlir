func.func @f(%a0: tensor<1x197x64xf16>, %a1: tensor<1x197x64xf16>, %a2: tensor<1x197x64xf16>, %a3: f16, %o: tensor<1x197x64xf16>) -> tensor<1x197x64xf16> {
  %r = iree_linalg_ext.attention {indexing_maps=[affine_map<(b,m,k1,k2,n)->(b,m,k1)>, affine_map<(b,m,k1,k2,n)->(b,k2,k1)>, affine_map<(b,m,k1,k2,n)->(b,k2,n)>, affine_map<(b,m,k1,k2,n)->()>, affine_map<(b,m,k1,k2,n)->(b,m,n)>]} ins(%a0, %a1, %a2, %a3 : tensor<1x197x64xf16>, tensor<1x197x64xf16>, tensor<1x197x64xf16>, f16) outs(%o : tensor<1x197x64xf16>) {
 ^bb0(%s: f32):
 iree_linalg_ext.yield %s : f32
 } -> tensor<1x197x64xf16>
  return %r : tensor<1x197x64xf16>
}

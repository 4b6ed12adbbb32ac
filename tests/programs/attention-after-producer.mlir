func.func @kernel(%in0: tensor<1x32x96xf32>, %in1: tensor<1x197x96xf32>, %in2: tensor<1x197x96xf16>, %in3: f32) -> tensor<1x32x96xf32> {
  %empty = tensor.empty() : tensor<1x32x96xf32>
  %made_empty = tensor.empty() : tensor<1x197x96xf32>
  %made = linalg.generic {indexing_maps = [affine_map<(a, b, c) -> (a, b, c)>, affine_map<(a, b, c) -> (a, b, c)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%in2 : tensor<1x197x96xf16>) outs(%made_empty : tensor<1x197x96xf32>) {
  ^bb0(%x0: f16, %x1: f32):
    %y = arith.extf %x0 : f16 to f32
    linalg.yield %y : f32
  } -> tensor<1x197x96xf32>
  %result = iree_linalg_ext.attention <indexing_maps = [affine_map<(b, m, h, k, n) -> (b, m, h)>, affine_map<(b, m, h, k, n) -> (b, k, h)>, affine_map<(b, m, h, k, n) -> (b, k, n)>, affine_map<(b, m, h, k, n) -> ()>, affine_map<(b, m, h, k, n) -> (b, m, n)>]> ins(%in0, %in1, %made, %in3 : tensor<1x32x96xf32>, tensor<1x197x96xf32>, tensor<1x197x96xf32>, f32) outs(%empty : tensor<1x32x96xf32>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<1x32x96xf32>
  return %result : tensor<1x32x96xf32>
}

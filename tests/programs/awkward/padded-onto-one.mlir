// --target gfx1100
func.func @kernel(%in0: tensor<1x32x16xf16>, %in1: tensor<20x16x?xf16>) -> (tensor<1x20x32x?xf16>) {
  %axis3 = arith.constant 2 : index
  %size3 = tensor.dim %in1, %axis3 : tensor<20x16x?xf16>
  %empty = tensor.empty(%size3) : tensor<1x20x32x?xf32>
  %zero = arith.constant 1.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x20x32x?xf32>) -> tensor<1x20x32x?xf32>
  %result = linalg.generic {indexing_maps = [affine_map<(a, b, k, m, n) -> (a, m, k)>, affine_map<(a, b, k, m, n) -> (b, k, n)>, affine_map<(a, b, k, m, n) -> (a, b, m, n)>], iterator_types = ["parallel", "parallel", "reduction", "parallel", "parallel"]} ins(%in0, %in1 : tensor<1x32x16xf16>, tensor<20x16x?xf16>) outs(%init : tensor<1x20x32x?xf32>) {
  ^bb0(%x0: f16, %x1: f16, %x2: f32):
    %w0 = arith.extf %x0 : f16 to f32
    %w1 = arith.extf %x1 : f16 to f32
    %p = arith.mulf %w0, %w1 : f32
    %y = arith.addf %x2, %p : f32
    linalg.yield %y : f32
  } -> tensor<1x20x32x?xf32>
  %fused_empty = tensor.empty(%size3) : tensor<1x20x32x?xf16>
  %fused = linalg.generic {indexing_maps = [affine_map<(a, b, c, d) -> (a, b, c, d)>, affine_map<(a, b, c, d) -> (a, b, c, d)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%result : tensor<1x20x32x?xf32>) outs(%fused_empty : tensor<1x20x32x?xf16>) {
  ^bb0(%x0: f32, %x1: f16):
    %y = arith.truncf %x0 : f32 to f16
    linalg.yield %y : f16
  } -> tensor<1x20x32x?xf16>
  return %fused : tensor<1x20x32x?xf16>
}

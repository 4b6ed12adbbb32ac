// --target gfx1201
func.func @kernel(%in0: tensor<32x5x9x49xf16>, %in1: tensor<49x3x3x16xf16>, %bias: tensor<16xf32>) -> tensor<32x3x7x16xf32> {
  %empty = tensor.empty() : tensor<32x3x7x16xf32>
  %init = linalg.broadcast ins(%bias : tensor<16xf32>) outs(%empty : tensor<32x3x7x16xf32>) dimensions = [0, 1, 2]
  %made_empty = tensor.empty() : tensor<49x3x3x16xf16>
  %made = linalg.generic {indexing_maps = [affine_map<(a, b, c, d) -> (a, b, c, d)>, affine_map<(a, b, c, d) -> (a, b, c, d)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%in1 : tensor<49x3x3x16xf16>) outs(%made_empty : tensor<49x3x3x16xf16>) {
  ^bb0(%x0: f16, %x1: f16):
    %y = arith.addf %x0, %x0 : f16
    linalg.yield %y : f16
  } -> tensor<49x3x3x16xf16>
  %result = linalg.generic {indexing_maps = [affine_map<(b, f, h, k, w, x, y) -> (b, h * 1 + x, w * 1 + y, k)>, affine_map<(b, f, h, k, w, x, y) -> (k, x, y, f)>, affine_map<(b, f, h, k, w, x, y) -> (b, h, w, f)>], iterator_types = ["parallel", "parallel", "parallel", "reduction", "parallel", "reduction", "reduction"]} ins(%in0, %made : tensor<32x5x9x49xf16>, tensor<49x3x3x16xf16>) outs(%init : tensor<32x3x7x16xf32>) {
  ^bb0(%x0: f16, %x1: f16, %x2: f32):
    %w0 = arith.extf %x0 : f16 to f32
    %w1 = arith.extf %x1 : f16 to f32
    %p = arith.mulf %w0, %w1 : f32
    %y = arith.addf %x2, %p : f32
    linalg.yield %y : f32
  } -> tensor<32x3x7x16xf32>
  return %result : tensor<32x3x7x16xf32>
}

// --target gfx942
func.func @kernel(%in0: tensor<3x32x34x9xi8>, %in1: tensor<20x3x3x32xi8>, %init: tensor<3x20x32x7xi32>) -> tensor<3x20x32x7xi32> {
  %empty = tensor.empty() : tensor<3x20x32x7xi32>
  %result = linalg.generic {indexing_maps = [affine_map<(b, f, h, k, w, x, y) -> (b, k, h * 1 + x, w * 1 + y)>, affine_map<(b, f, h, k, w, x, y) -> (f, x, y, k)>, affine_map<(b, f, h, k, w, x, y) -> (b, f, h, w)>], iterator_types = ["parallel", "parallel", "parallel", "reduction", "parallel", "reduction", "reduction"]} ins(%in0, %in1 : tensor<3x32x34x9xi8>, tensor<20x3x3x32xi8>) outs(%init : tensor<3x20x32x7xi32>) {
  ^bb0(%x0: i8, %x1: i8, %x2: i32):
    %w0 = arith.extsi %x0 : i8 to i32
    %w1 = arith.extsi %x1 : i8 to i32
    %p = arith.muli %w0, %w1 : i32
    %y = arith.addi %x2, %p : i32
    linalg.yield %y : i32
  } -> tensor<3x20x32x7xi32>
  return %result : tensor<3x20x32x7xi32>
}

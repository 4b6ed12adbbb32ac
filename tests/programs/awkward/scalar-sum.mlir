// --target gfx950
func.func @kernel(%in0: tensor<16xi32>) -> tensor<i32> {
  %empty = tensor.empty() : tensor<i32>
  %zero = arith.constant 0 : i32
  %init = linalg.fill ins(%zero : i32) outs(%empty : tensor<i32>) -> tensor<i32>
  %result = linalg.generic {indexing_maps = [affine_map<(a) -> (a)>, affine_map<(a) -> ()>], iterator_types = ["reduction"]} ins(%in0 : tensor<16xi32>) outs(%init : tensor<i32>) {
  ^bb0(%x0: i32, %x1: i32):
    %y = arith.addi %x0, %x1 : i32
    linalg.yield %y : i32
  } -> tensor<i32>
  return %result : tensor<i32>
}

// --target gfx950
!sums = tensor<20x96xf32>
func.func @bag(%table: tensor<500x96xf32>, %rows: tensor<20x70xi32>) -> !sums {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !sums
  %init = linalg.fill ins(%zero : f32) outs(%empty : !sums) -> !sums
  %0 = linalg.generic {indexing_maps = [affine_map<(b, d, l) -> (b, l)>, affine_map<(b, d, l) -> (b, d)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%rows : tensor<20x70xi32>) outs(%init : !sums) {
  ^bb0(%row: i32, %sum: f32):
    %at = arith.index_cast %row : i32 to index
    %column = linalg.index 1 : index
    %term = tensor.extract %table[%at, %column] : tensor<500x96xf32>
    %next = arith.addf %term, %sum : f32
    linalg.yield %next : f32
  } -> !sums
  return %0 : !sums
}

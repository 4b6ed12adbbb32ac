// Only one of the two products gets the consumer.
!x = tensor<?x64xf16>
!w = tensor<64x96xf16>
!y = tensor<?x96xf32>
func.func @f(%x: !x, %w: !w, %v: !w) -> !y {
  %first = arith.constant 0 : index
  %rows = tensor.dim %x, %first : !x
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty(%rows) : !y
  %init = linalg.fill ins(%zero : f32) outs(%empty : !y) -> !y
  %product = linalg.matmul ins(%x, %w : !x, !w) outs(%init : !y) -> !y
  %gate = linalg.matmul ins(%x, %v : !x, !w) outs(%init : !y) -> !y
  %0 = linalg.map { arith.mulf } ins(%product, %gate : !y, !y) outs(%empty : !y)
  return %0 : !y
}

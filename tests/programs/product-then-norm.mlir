// IREE fuses the squares into the sum, and not into the product.
!x = tensor<?x64xf16>
!w = tensor<64x96xf16>
!y = tensor<?x96xf32>
!z = tensor<?xf32>
func.func @f(%x: !x, %w: !w) -> !z {
  %first = arith.constant 0 : index
  %rows = tensor.dim %x, %first : !x
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty(%rows) : !y
  %init = linalg.fill ins(%zero : f32) outs(%empty : !y) -> !y
  %product = linalg.matmul ins(%x, %w : !x, !w) outs(%init : !y) -> !y
  %squares = linalg.map { arith.mulf } ins(%product, %product : !y, !y) outs(%empty : !y)
  %narrow = tensor.empty(%rows) : !z
  %zeros = linalg.fill ins(%zero : f32) outs(%narrow : !z) -> !z
  %0 = linalg.reduce { arith.addf } ins(%squares : !y) outs(%zeros : !z) dimensions = [1]
  return %0 : !z
}

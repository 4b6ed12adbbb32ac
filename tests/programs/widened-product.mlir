// IREE gives the widening a dispatch of its own.
!x = tensor<?x64xf16>
!w = tensor<64x96xf16>
!y = tensor<?x96xf16>
!z = tensor<?x96xf32>
func.func @f(%x: !x, %w: !w) -> !z {
  %first = arith.constant 0 : index
  %rows = tensor.dim %x, %first : !x
  %zero = arith.constant 0.0 : f16
  %empty = tensor.empty(%rows) : !y
  %init = linalg.fill ins(%zero : f16) outs(%empty : !y) -> !y
  %product = linalg.matmul ins(%x, %w : !x, !w) outs(%init : !y) -> !y
  %wide = tensor.empty(%rows) : !z
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%product : !y) outs(%wide : !z) {
  ^bb0(%narrow: f16, %unused: f32):
    %value = arith.extf %narrow : f16 to f32
    linalg.yield %value : f32
  } -> !z
  return %0 : !z
}

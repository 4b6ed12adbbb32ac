// --target gfx1201
func.func @kernel(%in0: tensor<?x7xf16>, %in1: tensor<7x16xf16>) -> tensor<?x16xf32> {
  %axis0 = arith.constant 0 : index
  %size0 = tensor.dim %in0, %axis0 : tensor<?x7xf16>
  %empty = tensor.empty(%size0) : tensor<?x16xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x16xf32>) -> tensor<?x16xf32>
  %result = linalg.matmul ins(%in0, %in1 : tensor<?x7xf16>, tensor<7x16xf16>) outs(%init : tensor<?x16xf32>) -> tensor<?x16xf32>
  return %result : tensor<?x16xf32>
}

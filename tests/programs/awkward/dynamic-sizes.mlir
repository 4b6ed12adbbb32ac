// --target gfx1100
func.func @kernel(%in0: tensor<?x1000x64xi8>, %in1: tensor<64x?xi8>, %size0: index, %size2: index) -> tensor<?x1000x?xi32> {
  %empty = tensor.empty(%size0, %size2) : tensor<?x1000x?xi32>
  %zero = arith.constant 0 : i32
  %init = linalg.fill ins(%zero : i32) outs(%empty : tensor<?x1000x?xi32>) -> tensor<?x1000x?xi32>
  %result = linalg.contract indexing_maps = [affine_map<(b, k, m, n) -> (b, m, k)>, affine_map<(b, k, m, n) -> (k, n)>, affine_map<(b, k, m, n) -> (b, m, n)>] ins(%in0, %in1 : tensor<?x1000x64xi8>, tensor<64x?xi8>) outs(%init : tensor<?x1000x?xi32>) -> tensor<?x1000x?xi32>
  return %result : tensor<?x1000x?xi32>
}

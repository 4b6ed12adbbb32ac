// --target gfx942
func.func @kernel(%in0: tensor<2xf16>) -> tensor<f16> {
  %empty = tensor.empty() : tensor<f16>
  %zero = arith.constant 0.0 : f16
  %init = linalg.fill ins(%zero : f16) outs(%empty : tensor<f16>) -> tensor<f16>
  %result = linalg.generic {indexing_maps = [affine_map<(a) -> (a)>, affine_map<(a) -> ()>], iterator_types = ["reduction"]} ins(%in0 : tensor<2xf16>) outs(%init : tensor<f16>) {
  ^bb0(%x0: f16, %x1: f16):
    %y = arith.addf %x0, %x1 : f16
    linalg.yield %y : f16
  } -> tensor<f16>
  return %result : tensor<f16>
}

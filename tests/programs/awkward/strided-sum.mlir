// --target gfx1201
func.func @kernel(%in0: tensor<2x3x128xf32>, %in1: tensor<2xf32>, %other: tensor<2x1x128xf32>) -> (tensor<2x1x128xf32>) {
  %empty = tensor.empty() : tensor<2x1x128xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<2x1x128xf32>) -> tensor<2x1x128xf32>
  %made_empty = tensor.empty() : tensor<2x3x128xf32>
  %made = linalg.generic {indexing_maps = [affine_map<(a, b, c) -> (a, b, c)>, affine_map<(a, b, c) -> (a, b, c)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%in0 : tensor<2x3x128xf32>) outs(%made_empty : tensor<2x3x128xf32>) {
  ^bb0(%x0: f32, %x1: f32):
    %y = arith.addf %x0, %x0 : f32
    linalg.yield %y : f32
  } -> tensor<2x3x128xf32>
  %result = linalg.pooling_nwc_min {strides = dense<1> : tensor<1xi64>, dilations = dense<2> : tensor<1xi64>} ins(%made, %in1 : tensor<2x3x128xf32>, tensor<2xf32>) outs(%init : tensor<2x1x128xf32>) -> tensor<2x1x128xf32>
  %fused_empty = tensor.empty() : tensor<2x1x128xf32>
  %fused = linalg.generic {indexing_maps = [affine_map<(a, b, c) -> (a, b, c)>, affine_map<(a, b, c) -> (a, b, c)>, affine_map<(a, b, c) -> (a, b, c)>], iterator_types = ["parallel", "parallel", "parallel"]} ins(%result, %other : tensor<2x1x128xf32>, tensor<2x1x128xf32>) outs(%fused_empty : tensor<2x1x128xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32):
    %y = arith.addf %x0, %x1 : f32
    linalg.yield %y : f32
  } -> tensor<2x1x128xf32>
  return %fused : tensor<2x1x128xf32>
}

// --target gfx942
func.func @kernel(%in0: tensor<7x2x65x3xi8>, %in1: tensor<32x2x3x3xi8>, %init: tensor<7x32x32x1xi32>, %other: tensor<1xi32>) -> (tensor<7x32x32x1xi32>) {
  %empty = tensor.empty() : tensor<7x32x32x1xi32>
  %result = linalg.conv_2d_nchw_fchw {strides = dense<2> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>} ins(%in0, %in1 : tensor<7x2x65x3xi8>, tensor<32x2x3x3xi8>) outs(%init : tensor<7x32x32x1xi32>) -> tensor<7x32x32x1xi32>
  %fused_empty = tensor.empty() : tensor<7x32x32x1xi32>
  %fused = linalg.generic {indexing_maps = [affine_map<(a, b, c, d) -> (a, b, c, d)>, affine_map<(a, b, c, d) -> (d)>, affine_map<(a, b, c, d) -> (a, b, c, d)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%result, %other : tensor<7x32x32x1xi32>, tensor<1xi32>) outs(%fused_empty : tensor<7x32x32x1xi32>) {
  ^bb0(%x0: i32, %x1: i32, %x2: i32):
    %y = arith.addi %x0, %x1 : i32
    linalg.yield %y : i32
  } -> tensor<7x32x32x1xi32>
  return %fused : tensor<7x32x32x1xi32>
}

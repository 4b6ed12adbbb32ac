func.func @f(%v1: tensor<2x28x28x64xf16>, %v3: tensor<3x3x64x128xf16>, %v8: tensor<128xf32>) -> (tensor<2x28x28x128xf16>) {
  %v2 = tensor.pad %v1 low[0,1,1,0] high[0,1,1,0] {
^bb0(%a: index, %b: index, %c: index, %d: index):
 %zz = arith.constant 0.0 : f16
 tensor.yield %zz : f16
} : tensor<2x28x28x64xf16> to tensor<2x30x30x64xf16>
  %v4 = tensor.empty() : tensor<2x28x28x128xf32>
  %v5 = arith.constant 0.0 : f32
  %v6 = linalg.fill ins(%v5 : f32) outs(%v4 : tensor<2x28x28x128xf32>) -> tensor<2x28x28x128xf32>
  %v7 = linalg.conv_2d_nhwc_hwcf  ins(%v2, %v3 : tensor<2x30x30x64xf16>, tensor<3x3x64x128xf16>) outs(%v6 : tensor<2x28x28x128xf32>) -> tensor<2x28x28x128xf32>
  %v9 = tensor.empty() : tensor<2x28x28x128xf16>
  %v10 = linalg.generic {indexing_maps = [affine_map<(n, h, w, c) -> (n, h, w, c)>, affine_map<(n, h, w, c) -> (c)>, affine_map<(n, h, w, c) -> (n, h, w, c)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%v7, %v8 : tensor<2x28x28x128xf32>, tensor<128xf32>) outs(%v9 : tensor<2x28x28x128xf16>) {
  ^bb0(%i0: f32, %i1: f32, %o0: f16):
    %z = arith.constant 0.0 : f32
    %a = arith.addf %i0, %i1 : f32
    %r = arith.maximumf %a, %z : f32
    %t = arith.truncf %r : f32 to f16
    linalg.yield %t : f16
  } -> (tensor<2x28x28x128xf16>)
  return %v10 : tensor<2x28x28x128xf16>
}

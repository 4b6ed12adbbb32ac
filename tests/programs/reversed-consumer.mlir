func.func @f(%a: tensor<64x64xf32>, %b: tensor<64x64xf32>, %c: tensor<64x64xf32>, %d: tensor<64x64xf32>, %g: tensor<64x64xf32>) -> (tensor<64x64xf32>) {
  %z = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<64x64xf32>
  %f = linalg.fill ins(%z : f32) outs(%e : tensor<64x64xf32>) -> tensor<64x64xf32>
  %m = linalg.matmul {} ins(%a, %b : tensor<64x64xf32>, tensor<64x64xf32>) outs(%f : tensor<64x64xf32>) -> tensor<64x64xf32>
  %p = linalg.generic {indexing_maps=[affine_map<(a,b)->(63-a,b)>,affine_map<(a,b)->(a,b)>,affine_map<(a,b)->(a,b)>], iterator_types=["parallel","parallel"]} ins(%m,%c : tensor<64x64xf32>,tensor<64x64xf32>) outs(%e : tensor<64x64xf32>) attrs = {} {
  ^bb0(%x0: f32, %x1: f32, %y: f32):
   %s = arith.addf %x0, %x1 : f32
   linalg.yield %s : f32
  } -> tensor<64x64xf32>
  return %p : tensor<64x64xf32>
}

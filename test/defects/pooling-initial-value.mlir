// Max-pooling into a computed tensor adds that tensor to the maxima, on every back end.
// Build: iree-compile pooling-initial-value.mlir --iree-hal-target-device=local --iree-hal-local-target-device-backends=vmvx -o out.vmfb
// Run: iree-run-module --module=out.vmfb --device=local-sync --input=1x3x3x2xf32=3 --input=2xf32=2 --expected_output=1x2x2x2xf32=3
// Expected: max(2, 3) = 3 everywhere.
// Actual: 2 + max(0, 3) = 5. The initial value is detached as if the op were a sum.

!maxima = tensor<1x2x2x2xf32>
func.func @kernel(%image: tensor<1x3x3x2xf32>, %least: tensor<2xf32>) -> !maxima {
  %empty = tensor.empty() : !maxima
  %init = linalg.generic {
      indexing_maps = [affine_map<(n, h, w, c) -> (c)>, affine_map<(n, h, w, c) -> (n, h, w, c)>],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%least : tensor<2xf32>) outs(%empty : !maxima) {
  ^bb0(%value: f32, %unused: f32):
    linalg.yield %value : f32
  } -> !maxima
  %window = tensor.empty() : tensor<2x2xf32>
  %result = linalg.pooling_nhwc_max ins(%image, %window : tensor<1x3x3x2xf32>, tensor<2x2xf32>)
      outs(%init : !maxima) -> !maxima
  return %result : !maxima
}

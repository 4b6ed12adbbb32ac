// The default config for a convolution pairs weights with the wrong pixels where the filter orders
// its loops unlike the image.
// Build: iree-compile default-patch-order.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: the op's results.
// Actual: it compiles. On random inputs when the generated code is emulated: 2048 of 2048 elements differ from numpy.

func.func @kernel(%in0: tensor<2x5x17x2x16xf16>, %in1: tensor<2x2x2x16x16xf16>)
    -> tensor<2x4x16x16xf32> {
  %empty = tensor.empty() : tensor<2x4x16x16xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<2x4x16x16xf32>) -> tensor<2x4x16x16xf32>
  %result = linalg.generic {indexing_maps = [affine_map<(b, f, h, k, l, w, x, y) -> (b, h + x, w + y, k, l)>,
      affine_map<(b, f, h, k, l, w, x, y) -> (k, x, y, l, f)>,
      affine_map<(b, f, h, k, l, w, x, y) -> (b, h, w, f)>],
      iterator_types = ["parallel", "parallel", "parallel", "reduction", "reduction", "parallel", "reduction", "reduction"]}
      ins(%in0, %in1 : tensor<2x5x17x2x16xf16>, tensor<2x2x2x16x16xf16>)
      outs(%init : tensor<2x4x16x16xf32>) {
  ^bb0(%x0: f16, %x1: f16, %x2: f32):
    %w0 = arith.extf %x0 : f16 to f32
    %w1 = arith.extf %x1 : f16 to f32
    %p = arith.mulf %w0, %w1 : f32
    %y = arith.addf %x2, %p : f32
    linalg.yield %y : f32
  } -> tensor<2x4x16x16xf32>
  return %result : tensor<2x4x16x16xf32>
}

// The default config for attention over one key crashes the compiler.
// Build: iree-compile one-key-attention.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles.
// Actual: the compiler crashed (Segmentation fault).

func.func @kernel(%in0: tensor<2x32x64xf16>, %in1: tensor<2x1x64xf16>, %in2: tensor<2x1x64xf16>,
    %in3: f16) -> tensor<2x32x64xf16> {
  %empty = tensor.empty() : tensor<2x32x64xf16>
  %result = iree_linalg_ext.attention <indexing_maps = [affine_map<(b, m, h, k, n) -> (b, m, h)>,
      affine_map<(b, m, h, k, n) -> (b, k, h)>, affine_map<(b, m, h, k, n) -> (b, k, n)>,
      affine_map<(b, m, h, k, n) -> ()>, affine_map<(b, m, h, k, n) -> (b, m, n)>]>
      ins(%in0, %in1, %in2, %in3 : tensor<2x32x64xf16>, tensor<2x1x64xf16>, tensor<2x1x64xf16>, f16)
      outs(%empty : tensor<2x32x64xf16>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x32x64xf16>
  return %result : tensor<2x32x64xf16>
}

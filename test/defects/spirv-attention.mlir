// The SPIR-V back ends fail on attention.
// Build: iree-compile spirv-attention.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=llvmpipe -o out.vmfb
// Expected: it compiles.
// Actual: 'iree_linalg_ext.online_attention' op result #0 must be variadic of ranked tensor of any non-token type values, but got 'memref<1x1x1xf32, strided<[8, 8, 1], offset: ?>, .

func.func @kernel(%in0: tensor<2x16x16xf32>, %in1: tensor<2x16x16xf32>, %in2: tensor<2x16x16xf32>,
    %in3: f32) -> tensor<2x16x16xf32> {
  %empty = tensor.empty() : tensor<2x16x16xf32>
  %result = iree_linalg_ext.attention <indexing_maps = [affine_map<(b, m, h, k, n) -> (b, m, h)>,
      affine_map<(b, m, h, k, n) -> (b, k, h)>, affine_map<(b, m, h, k, n) -> (b, k, n)>,
      affine_map<(b, m, h, k, n) -> ()>, affine_map<(b, m, h, k, n) -> (b, m, n)>]>
      ins(%in0, %in1, %in2, %in3 : tensor<2x16x16xf32>, tensor<2x16x16xf32>, tensor<2x16x16xf32>, f32)
      outs(%empty : tensor<2x16x16xf32>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x16x16xf32>
  return %result : tensor<2x16x16xf32>
}

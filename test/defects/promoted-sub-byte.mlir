// VectorDistribute cannot promote an operand that is made from i4.
// Build: iree-compile promoted-sub-byte.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: failed to legalize operation 'memref.reinterpret_cast' that was explicitly marked illegal.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [16, 16, 0], reduction = [0, 0, 16], subgroup_basis = [[1, 1, 1], [0, 1, 2]],
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<64x128xf16>, %in1: tensor<128x32xi4>) -> tensor<64x32xf32> {
  %empty = tensor.empty() : tensor<64x32xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<64x32xf32>) -> tensor<64x32xf32>
  %made_empty = tensor.empty() : tensor<128x32xf16>
  %made = linalg.generic {indexing_maps = [affine_map<(a, b) -> (a, b)>,
      affine_map<(a, b) -> (a, b)>], iterator_types = ["parallel", "parallel"]}
      ins(%in1 : tensor<128x32xi4>) outs(%made_empty : tensor<128x32xf16>) {
  ^bb0(%x0: i4, %x1: f16):
    %y = arith.uitofp %x0 : i4 to f16
    linalg.yield %y : f16
  } -> tensor<128x32xf16>
  %result = linalg.matmul {compilation_info = #config}
      ins(%in0, %made : tensor<64x128xf16>, tensor<128x32xf16>) outs(%init : tensor<64x32xf32>)
      -> tensor<64x32xf32>
  return %result : tensor<64x32xf32>
}

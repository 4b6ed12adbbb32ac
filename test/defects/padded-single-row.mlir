// TileAndFuse with an intrinsic fails on one padded row whose columns are padded too.
// Build: iree-compile padded-single-row.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: LLVM Translation failed for operation: builtin.unrealized_conversion_cast.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [16, 32, 0], reduction = [0, 0, 2], subgroup = [1, 2, 0], padding = [16, 32, 32],
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<1x64xf16>, %in1: tensor<64x40xf16>) -> tensor<1x40xf32> {
  %empty = tensor.empty() : tensor<1x40xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x40xf32>) -> tensor<1x40xf32>
  %result = linalg.matmul {compilation_info = #config}
      ins(%in0, %in1 : tensor<1x64xf16>, tensor<64x40xf16>) outs(%init : tensor<1x40xf32>)
      -> tensor<1x40xf32>
  return %result : tensor<1x40xf32>
}

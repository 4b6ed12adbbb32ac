// TileAndFuse with an intrinsic fails on some `padding` that differs from the tile.
// Build: iree-compile padding-unlike-tile.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: op was not bufferized.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [32, 32, 0], reduction = [0, 0, 2], subgroup = [2, 2, 0], padding = [32, 32, 8],
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<37x43xf16>, %in1: tensor<43x41xf16>) -> tensor<37x41xf32> {
  %empty = tensor.empty() : tensor<37x41xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<37x41xf32>) -> tensor<37x41xf32>
  %result = linalg.matmul {compilation_info = #config}
      ins(%in0, %in1 : tensor<37x43xf16>, tensor<43x41xf16>) outs(%init : tensor<37x41xf32>)
      -> tensor<37x41xf32>
  return %result : tensor<37x41xf32>
}

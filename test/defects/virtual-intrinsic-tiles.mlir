// TileAndFuse fails on a virtual intrinsic whose accumulator has outer repeats.
// Build: iree-compile virtual-intrinsic-tiles.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: 'iree_codegen.inner_tiled' op failed to populate offsets for operand 2.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [32, 32, 0], reduction = [0, 0, 2], subgroup = [1, 1, 0],
    mma_kind = #iree_gpu.virtual_mma_layout<VMFMA_F32_32x32x16_F16>, promote_operands = [0, 1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<64x64xf16>, %in1: tensor<64x64xf16>) -> tensor<64x64xf32> {
  %empty = tensor.empty() : tensor<64x64xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<64x64xf32>) -> tensor<64x64xf32>
  %result = linalg.matmul {compilation_info = #config}
      ins(%in0, %in1 : tensor<64x64xf16>, tensor<64x64xf16>) outs(%init : tensor<64x64xf32>)
      -> tensor<64x64xf32>
  return %result : tensor<64x64xf32>
}

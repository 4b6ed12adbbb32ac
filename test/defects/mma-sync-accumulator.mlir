// TileAndFuse with `mma.sync` cannot accumulate into an existing tensor without `convert_acc_gemm`.
// Build: iree-compile mma-sync-accumulator.mlir --iree-hal-target-device=cuda --iree-cuda-target=sm_80 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: failed to bufferize op.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [16, 16, 0], reduction = [0, 0, 2], subgroup = [1, 2, 0],
    mma_kind = #iree_gpu.mma_layout<NV_MMA_SYNC_F32_16x8x16_F16>, promote_operands = [0, 1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [32, 1, 1] subgroup_size = 32>>
func.func @kernel(%in0: tensor<32x32xf16>, %in1: tensor<32x32xf16>, %init: tensor<32x32xf32>)
    -> tensor<32x32xf32> {
  %result = linalg.matmul {compilation_info = #config}
      ins(%in0, %in1 : tensor<32x32xf16>, tensor<32x32xf16>) outs(%init : tensor<32x32xf32>)
      -> tensor<32x32xf32>
  return %result : tensor<32x32xf32>
}

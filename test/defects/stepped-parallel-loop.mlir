// VectorDistribute fails on some `reduction` tiles on a parallel loop.
// Build: iree-compile stepped-parallel-loop.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: 'func.func' op failed to distribute.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [16, 16, 0], reduction = [2, 0, 32], subgroup_basis = [[1, 1, 1], [0, 1, 2]],
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<30x32xf16>, %in1: tensor<32x32xf16>) -> tensor<30x32xf32> {
  %empty = tensor.empty() : tensor<30x32xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<30x32xf32>) -> tensor<30x32xf32>
  %result = linalg.matmul {compilation_info = #config}
      ins(%in0, %in1 : tensor<30x32xf16>, tensor<32x32xf16>) outs(%init : tensor<30x32xf32>)
      -> tensor<30x32xf32>
  return %result : tensor<30x32xf32>
}

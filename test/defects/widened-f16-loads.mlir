// LLVM's AMD back end crashes where a thread widens 5 to 7 neighbouring f16.
// Build: iree-compile widened-f16-loads.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: the compiler crashed (Aborted).

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [8, 8, 0], reduction = [0, 0, 5], thread = [1, 1, 0], promote_operands = [0, 1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<16x20xf16>, %in1: tensor<20x16xf16>) -> tensor<16x16xf32> {
  %empty = tensor.empty() : tensor<16x16xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<16x16xf32>) -> tensor<16x16xf32>
  %result = linalg.matmul {compilation_info = #config}
      ins(%in0, %in1 : tensor<16x20xf16>, tensor<20x16xf16>) outs(%init : tensor<16x16xf32>)
      -> tensor<16x16xf32>
  return %result : tensor<16x16xf32>
}

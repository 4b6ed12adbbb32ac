// VectorDistribute fails on some pairs of masked loops.
// Build: iree-compile several-masks.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx1100 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: 'func.func' op failed to distribute.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    thread = [0, 1, 8], lane_basis = [[1, 1, 32], [0, 1, 2]],
    subgroup_basis = [[2, 1, 3], [0, 1, 2]], workgroup = [2, 1, 0],
    partial_reduction = [0, 0, 768]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [192, 1, 1] subgroup_size = 32>>
func.func @kernel(%in0: tensor<1x1024xf16>, %in1: tensor<1024x252xf16>) -> tensor<1x252xf32> {
  %empty = tensor.empty() : tensor<1x252xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x252xf32>) -> tensor<1x252xf32>
  %result = linalg.matmul {compilation_info = #config}
      ins(%in0, %in1 : tensor<1x1024xf16>, tensor<1024x252xf16>) outs(%init : tensor<1x252xf32>)
      -> tensor<1x252xf32>
  return %result : tensor<1x252xf32>
}

// A promoted operand with an untiled dynamic loop gets a buffer for the loop's upper bound.
// Build: iree-compile untiled-promoted-loop.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: the function uses 2^58 bytes of shared memory; exceeded the limit of 65536 bytes.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [4, 4, 0], thread = [1, 1, 0], promote_operands = [0, 1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<16x?xf32>, %in1: tensor<?x16xf32>) -> tensor<16x16xf32> {
  %empty = tensor.empty() : tensor<16x16xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<16x16xf32>) -> tensor<16x16xf32>
  %result = linalg.matmul {compilation_info = #config}
      ins(%in0, %in1 : tensor<16x?xf32>, tensor<?x16xf32>) outs(%init : tensor<16x16xf32>)
      -> tensor<16x16xf32>
  return %result : tensor<16x16xf32>
}

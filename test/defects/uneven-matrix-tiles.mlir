// CooperativeMatrixVectorize fails unless matrix, subgroup tile, workgroup tile and loop each
// divide the next.
// Build: iree-compile uneven-matrix-tiles.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=rdna3 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: no GPU subgroup mma compute ops generated.

#config = #iree_codegen.compilation_info<
 
      lowering_config = #iree_codegen.lowering_config<tile_sizes = [[32, 32], [32, 32], [0, 0, 8], [16, 16, 16]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<CooperativeMatrixVectorize> workgroup_size = [32, 1, 1] subgroup_size = 32,
    {pipeline_depth = 0, store_stage = 0}>>
func.func @kernel(%in0: tensor<64x32xf16>, %in1: tensor<32x96xf16>) -> tensor<64x96xf16> {
  %empty = tensor.empty() : tensor<64x96xf16>
  %zero = arith.constant 0.0 : f16
  %init = linalg.fill ins(%zero : f16) outs(%empty : tensor<64x96xf16>) -> tensor<64x96xf16>
  %result = linalg.matmul {compilation_info = #config}
      ins(%in0, %in1 : tensor<64x32xf16>, tensor<32x96xf16>) outs(%init : tensor<64x96xf16>)
      -> tensor<64x96xf16>
  return %result : tensor<64x96xf16>
}

// TileAndFuse with an intrinsic fails on a dynamic loop without `padding`.
// Build: iree-compile unpadded-dynamic-edge.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: op was not bufferized.

#config = #iree_codegen.compilation_info<
 
      lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>,
      promote_operands = [0, 1], workgroup = [64, 64, 0], subgroup = [2, 2, 0], reduction = [0, 0, 2]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
func.func @f(%a: tensor<?x512xf16>, %b: tensor<512x512xf16>, %c: tensor<?x512xf32>)
    -> tensor<?x512xf32> {
  %d = linalg.matmul {compilation_info = #config}
      ins(%a, %b : tensor<?x512xf16>, tensor<512x512xf16>) outs(%c : tensor<?x512xf32>)
      -> tensor<?x512xf32>
  return %d : tensor<?x512xf32>
}

// TileAndFuse fails where the subgroup tile does not divide the workgroup tile.
// Build: iree-compile uneven-subgroup-tile.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: Yield operand #0 is not equivalent to the corresponding iter bbArg.

#config = #iree_codegen.compilation_info<
 
      lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>,
      promote_operands = [0, 1], workgroup = [64, 64, 0], subgroup = [3, 2, 0], reduction = [0, 0, 2]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
func.func @f(%a: tensor<1024x512xf16>, %b: tensor<512x512xf16>, %c: tensor<1024x512xf32>)
    -> tensor<1024x512xf32> {
  %d = linalg.matmul {compilation_info = #config}
      ins(%a, %b : tensor<1024x512xf16>, tensor<512x512xf16>) outs(%c : tensor<1024x512xf32>)
      -> tensor<1024x512xf32>
  return %d : tensor<1024x512xf32>
}

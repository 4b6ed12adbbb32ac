// VectorDistribute crashes on an untiled dynamic loop.
// Build: iree-compile untiled-dynamic-loop.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: the compiler crashed (Aborted).

#config = #iree_codegen.compilation_info<
 
      lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, workgroup = [64, 64, 0],
      subgroup_basis = [[2, 2, 1], [0, 1, 2]], reduction = [0, 0, 0]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
func.func @f(%a: tensor<1024x?xf16>, %b: tensor<?x512xf16>, %c: tensor<1024x512xf32>)
    -> tensor<1024x512xf32> {
  %d = linalg.matmul {compilation_info = #config}
      ins(%a, %b : tensor<1024x?xf16>, tensor<?x512xf16>) outs(%c : tensor<1024x512xf32>)
      -> tensor<1024x512xf32>
  return %d : tensor<1024x512xf32>
}

// A padded input that is not promoted gets extra shared buffers, which can exceed the limit.
// Build: iree-compile unpromoted-built-input.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: the function uses 81920 bytes of shared memory; exceeded the limit of 65536 bytes.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [128, 128, 0], reduction = [0, 0, 4], subgroup = [4, 4, 0],
    padding = [128, 128, 64], mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>,
    promote_operands = [1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<250x250xf16>, %in1: tensor<250x250xf16>) -> tensor<250x250xf32> {
  %empty = tensor.empty() : tensor<250x250xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<250x250xf32>) -> tensor<250x250xf32>
  %result = linalg.matmul {compilation_info = #config}
      ins(%in0, %in1 : tensor<250x250xf16>, tensor<250x250xf16>) outs(%init : tensor<250x250xf32>)
      -> tensor<250x250xf32>
  return %result : tensor<250x250xf32>
}

// A swizzled operand fails where bank conflicts are also reduced by padding.
// Build: iree-compile padded-swizzle.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: 'iree_codegen.swizzle_hint' op inferred type(s) 'memref<4096xf16, strided<[1]>, #gpu.address_space<workgroup>>' are incompatible with return type(s) of operation 'memref<.

#swizzled = #iree_gpu.swizzle_operand<
  copy_config = #iree_gpu.derived_thread_config, swizzle = #iree_codegen.xor_shuffle<64, 8>>
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    promotion_types = [#swizzled, #swizzled],
    workgroup = [64, 64, 0], reduction = [0, 0, 4], subgroup = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a) -> !c {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%zero : f32) outs(%empty : !c) -> !c
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

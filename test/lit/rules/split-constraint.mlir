// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// 128 divides 512.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config, kconfig.split_constraint = [128, 1]}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// 96 does not.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{the split constraint on loop 0 is 96, which does not divide its 512 elements; with the tile, chunks would be multiples of 192 [split-constraint]}}
  %0 = linalg.matmul {compilation_info = #config, kconfig.split_constraint = [96, 1]}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Nor does 0.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 4], subgroup = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{the split constraint on loop 0 is 0, so chunks would be multiples of 0 [split-constraint]}}
  %0 = linalg.matmul {compilation_info = #config, kconfig.split_constraint = [0, 1]}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// It holds on loops that are not cut, too.
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1]}
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{the split constraint on loop 1 is 3, which does not divide its 512 elements; with the tile, chunks would be multiples of 96 [split-constraint]}}
  %0 = linalg.matmul {kconfig.schedule = #schedule, kconfig.split_constraint = [32, 3]}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

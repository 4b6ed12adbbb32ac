// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// Subgroups on M and N.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Subgroups on K.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 1, 2], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{subgroup_basis shares a reduction loop among subgroups, but IREE never adds up the partial results of intrinsics: each result lacks part of its sum [shared-reduction]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Partial maxima can be merged.
#schedule = {workgroup_size = [64, 1, 1], tile = [1, 64], threads = [1, 64]}
func.func @rows(%x: tensor<8x512xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  // expected-warning @below {{IREE ignores the kconfig.schedule}}
  %0 = linalg.reduce { arith.maximumf } ins(%x : tensor<8x512xf32>) outs(%y : tensor<8xf32>)
      dimensions = [1] {kconfig.schedule = #schedule}
  return %0 : tensor<8xf32>
}

// -----

// Partial differences cannot.
#schedule = {workgroup_size = [64, 1, 1], tile = [1, 64], threads = [1, 64]}
func.func @rows(%x: tensor<8x512xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @below {{threads share a reduction that is no plain sum, product, minimum or maximum: their partial results cannot be merged [shared-reduction]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.reduce { arith.subf } ins(%x : tensor<8x512xf32>) outs(%y : tensor<8xf32>)
      dimensions = [1] {kconfig.schedule = #schedule}
  return %0 : tensor<8xf32>
}

// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// An axis of 1, and a tile of 0, which leaves its loop whole.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 0, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!b = tensor<512x128xf16>
!c = tensor<512x128xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// An axis of 0.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 0, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [256, 0, 1] has no threads: each axis must be at least 1 [positive-size]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Two negative axes, whose product is right.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 4], subgroup = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [-128, -2, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [-128, -2, 1] has no threads: each axis must be at least 1 [positive-size]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Subgroups of 0.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 0>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{subgroup_size is 0, but must be at least 1 [positive-size]}}
  // expected-note @below {{the nearest legal config has subgroup_size = 64}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A negative tile.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, -1, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup [64, -1, 0] has the size -1, but the least is 0 [positive-size]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A count of 0 in a basis.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 0], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{subgroup_basis has the counts [2, 2, 0], but each must be at least 1 [positive-size]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// The least tile of a schedule is 1.
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 1], threads = [16, 16, 1],
             vector = [2, 2, 1]}
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-warning @below {{IREE ignores the kconfig.schedule}}
  %0 = linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// There, 0 has no meaning.
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 0], threads = [16, 16, 1],
             vector = [2, 2, 1]}
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{tile [32, 32, 0] has the size 0, but the least is 1 [positive-size]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// No chunks.
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1]}
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{kconfig.chunks is 0, but must be at least 1 [positive-size]}}
  %0 = linalg.matmul {kconfig.schedule = #schedule, kconfig.chunks = 0}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

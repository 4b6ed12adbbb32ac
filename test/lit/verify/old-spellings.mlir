// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// The pipeline's old name.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = LLVMGPUVectorDistribute workgroup_size = [128, 2, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-warning @below {{IREE no longer reads this spelling: for LLVMGPUVectorDistribute write pipeline = #iree_gpu.pipeline<VectorDistribute> (IREE 3.12 and later) [old-spelling]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// It is judged in full.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = LLVMGPUVectorDistribute workgroup_size = [64, 2, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [64, 2, 1] has 128 threads, but 2x2 subgroups of 64 need 256: rows 32..63 of each 64x128 tile are never written [thread-coverage]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// So is TileAndFuse's.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 4], subgroup = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = LLVMGPUTileAndFuse workgroup_size = [128, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-warning @below {{workgroup_size [128, 1, 1] has 128 threads, but the tile has work for 256: they make extra trips, and results may leave the registers [extra-trips]}}
  // expected-warning @below {{IREE no longer reads this spelling: for LLVMGPUTileAndFuse write pipeline = #iree_gpu.pipeline<TileAndFuse> (IREE 3.12 and later) [old-spelling]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Subgroup counts in place of a basis.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_m_count = 2, subgroup_n_count = 2}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = LLVMGPUVectorDistribute workgroup_size = [128, 2, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-warning @below {{for subgroup_m_count write}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// With too few threads.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_m_count = 2, subgroup_n_count = 2}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = LLVMGPUVectorDistribute workgroup_size = [64, 2, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [64, 2, 1] has 128 threads, but 2x2 subgroups of 64 need 256: rows 32..63 of each 64x128 tile are never written [thread-coverage]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Intrinsic and counts in an mma_schedule.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{workgroup = [64, 128, 0], reduction = [0, 0, 64]}>,
  translation_info = #iree_codegen.translation_info<
    LLVMGPUVectorDistribute workgroup_size = [128, 2, 1] subgroup_size = 64,
    {mma_schedule = #iree_gpu.mma_schedule<intrinsic = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>,
                                           subgroup_m_count = 2, subgroup_n_count = 2>}>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-warning @below {{for mma_schedule write}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// With too few threads.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{workgroup = [64, 128, 0], reduction = [0, 0, 64]}>,
  translation_info = #iree_codegen.translation_info<
    LLVMGPUVectorDistribute workgroup_size = [64, 2, 1] subgroup_size = 64,
    {mma_schedule = #iree_gpu.mma_schedule<intrinsic = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>,
                                           subgroup_m_count = 2, subgroup_n_count = 2>}>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [64, 2, 1] has 128 threads, but 2x2 subgroups of 64 need 256: rows 32..63 of each 64x128 tile are never written [thread-coverage]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// One list of tile_sizes, and the intrinsic's name with its input type first.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[64, 128, 64]]>,
  translation_info = #iree_codegen.translation_info<
    LLVMGPUVectorDistribute workgroup_size = [128, 2, 1] subgroup_size = 64,
    {mma_schedule = #iree_gpu.mma_schedule<intrinsic = #iree_gpu.mma_layout<MFMA_F16_16x16x16_F32>,
                                           subgroup_m_count = 2, subgroup_n_count = 2>}>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-warning @below {{for tile_sizes write}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// With too few threads.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[64, 128, 64]]>,
  translation_info = #iree_codegen.translation_info<
    LLVMGPUVectorDistribute workgroup_size = [64, 2, 1] subgroup_size = 64,
    {mma_schedule = #iree_gpu.mma_schedule<intrinsic = #iree_gpu.mma_layout<MFMA_F16_16x16x16_F32>,
                                           subgroup_m_count = 2, subgroup_n_count = 2>}>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [64, 2, 1] has 128 threads, but 2x2 subgroups of 64 need 256: rows 32..63 of each 64x128 tile are never written [thread-coverage]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// That form always promoted both inputs.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[64, 128, 256]]>,
  translation_info = #iree_codegen.translation_info<
    LLVMGPUVectorDistribute workgroup_size = [128, 2, 1] subgroup_size = 64,
    {mma_schedule = #iree_gpu.mma_schedule<intrinsic = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>,
                                           subgroup_m_count = 2, subgroup_n_count = 2>}>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{the config needs 98304 bytes of shared memory, but the device has 65536: the kernel cannot launch [shared-memory]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// The launch sizes beside the translation_info.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[64, 128, 64]]>,
  translation_info = #iree_codegen.translation_info<
    LLVMGPUVectorDistribute,
    {mma_schedule = #iree_gpu.mma_schedule<intrinsic = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>,
                                           subgroup_m_count = 2, subgroup_n_count = 2>}>,
  workgroup_size = [64, 2, 1], subgroup_size = 64>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [64, 2, 1] has 128 threads, but 2x2 subgroups of 64 need 256: rows 32..63 of each 64x128 tile are never written [thread-coverage]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

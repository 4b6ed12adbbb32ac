// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// Five tiles of 64 in two chunks: 192 rows against 160 is within a quarter.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<320x512xf16>
!b = tensor<512x512xf16>
!c = tensor<320x512xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config, kconfig.chunks = 2}
      ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Three tiles: 128 against 96 is not.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<192x512xf16>
!b = tensor<512x512xf16>
!c = tensor<192x512xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-warning @below {{chunks that are multiples of [64] leave one with 128 indices of the cut loops, where 96 would do: the other devices wait for it [split-balance]}}
  %0 = linalg.matmul {compilation_info = #config, kconfig.chunks = 2}
      ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A schedule just within a quarter: 8 tiles in 5 chunks, 64 rows against 52.
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1]}
!a = tensor<256x512xf32>
!b = tensor<512x512xf32>
!c = tensor<256x512xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-warning @below {{IREE ignores the kconfig.schedule}}
  %0 = linalg.matmul {kconfig.schedule = #schedule, kconfig.chunks = 5}
      ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Five tiles of 32 in four chunks: 64 against 40.
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1]}
!a = tensor<160x512xf32>
!b = tensor<512x512xf32>
!c = tensor<160x512xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-warning @below {{chunks that are multiples of [32] leave one with 64 indices of the cut loops, where 40 would do: the other devices wait for it [split-balance]}}
  // expected-warning @below {{IREE ignores the kconfig.schedule}}
  %0 = linalg.matmul {kconfig.schedule = #schedule, kconfig.chunks = 4}
      ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

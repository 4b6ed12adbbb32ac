// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// Tiles of 64 leave 8 chunks of 512 rows.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config, kconfig.chunks = 8}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// But not 9.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{tile and split constraint make chunks multiples of [64], so loops of [512] give only 8 of the 9 chunks wanted [split-chunks]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {compilation_info = #config, kconfig.chunks = 9}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Cut on both loops, they leave 8 x 8.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 4], subgroup = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config, kconfig.chunks = 64, kconfig.split_mode = "2d"}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// But not 65.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 4], subgroup = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{tile and split constraint make chunks multiples of [64, 64], so loops of [512, 512] give only 40 of the 65 chunks wanted [split-chunks]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {compilation_info = #config, kconfig.chunks = 65, kconfig.split_mode = "2d"}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Chunks are multiples of lcm(32, 48) = 96, so 384 rows give 4.
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1]}
!a = tensor<384x512xf32>
!b = tensor<512x512xf32>
!c = tensor<384x512xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-warning @below {{IREE ignores the kconfig.schedule}}
  %0 = linalg.matmul {kconfig.schedule = #schedule, kconfig.split_constraint = [48, 1], kconfig.chunks = 4}
      ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// But not 5.
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1]}
!a = tensor<384x512xf32>
!b = tensor<512x512xf32>
!c = tensor<384x512xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{tile and split constraint make chunks multiples of [96], so loops of [384] give only 4 of the 5 chunks wanted [split-chunks]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {kconfig.schedule = #schedule, kconfig.split_constraint = [48, 1], kconfig.chunks = 5}
      ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A constraint without a count asks for two.
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1]}
!a = tensor<96x512xf32>
!b = tensor<512x512xf32>
!c = tensor<96x512xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{tile and split constraint make chunks multiples of [96], so loops of [96] give only 1 of the 2 chunks wanted [split-chunks]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {kconfig.schedule = #schedule, kconfig.split_constraint = [48, 1]}
      ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

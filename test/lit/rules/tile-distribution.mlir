// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// 1024 rows are whole tiles of 64.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1], workgroup = [64, 64, 0], subgroup = [2, 2, 0], reduction = [0, 0, 2]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
func.func @f(%a: tensor<1024x512xf16>, %b: tensor<512x512xf16>, %c: tensor<1024x512xf32>) -> tensor<1024x512xf32> {
  %d = linalg.matmul {compilation_info = #config} ins(%a, %b : tensor<1024x512xf16>, tensor<512x512xf16>) outs(%c : tensor<1024x512xf32>) -> tensor<1024x512xf32>
  return %d : tensor<1024x512xf32>
}

// -----

// 1008 rows are not.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1], workgroup = [64, 64, 0], subgroup = [2, 2, 0], reduction = [0, 0, 2]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
func.func @f(%a: tensor<1008x512xf16>, %b: tensor<512x512xf16>, %c: tensor<1008x512xf32>) -> tensor<1008x512xf32> {
  // expected-error @below {{loop 0 has 1008 elements, a tile of 64 and no `padding`: it cannot be compiled (defect unpadded-edge) [tile-distribution]}}
  // expected-note @below {{the nearest legal config is}}
  %d = linalg.matmul {compilation_info = #config} ins(%a, %b : tensor<1008x512xf16>, tensor<512x512xf16>) outs(%c : tensor<1008x512xf32>) -> tensor<1008x512xf32>
  return %d : tensor<1008x512xf32>
}

// -----

// With padding they need not be.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{convert_acc_gemm, mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, padding = [64, 64, 32], promote_operands = [0, 1], workgroup = [64, 64, 0], subgroup = [2, 2, 0], reduction = [0, 0, 2]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
func.func @f(%a: tensor<1008x512xf16>, %b: tensor<512x512xf16>, %c: tensor<1008x512xf32>) -> tensor<1008x512xf32> {
  %d = linalg.matmul {compilation_info = #config} ins(%a, %b : tensor<1008x512xf16>, tensor<512x512xf16>) outs(%c : tensor<1008x512xf32>) -> tensor<1008x512xf32>
  return %d : tensor<1008x512xf32>
}

// -----

// A subgroup's 3 intrinsics do not divide the tile.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1], workgroup = [64, 64, 0], subgroup = [3, 2, 0], reduction = [0, 0, 2]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
func.func @f(%a: tensor<1024x512xf16>, %b: tensor<512x512xf16>, %c: tensor<1024x512xf32>) -> tensor<1024x512xf32> {
  // expected-error @below {{loop 0 has a tile of 64, which is no multiple of a subgroup's 48: it cannot be compiled (defect uneven-subgroup-tile) [tile-distribution]}}
  // expected-note @below {{the nearest legal config is}}
  %d = linalg.matmul {compilation_info = #config} ins(%a, %b : tensor<1024x512xf16>, tensor<512x512xf16>) outs(%c : tensor<1024x512xf32>) -> tensor<1024x512xf32>
  return %d : tensor<1024x512xf32>
}

// -----

// Partial results on a parallel loop.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1], workgroup = [64, 64, 0], subgroup_basis = [[2, 2, 1], [0, 1, 2]], partial_reduction = [4, 0, 32]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
func.func @f(%a: tensor<1024x512xf16>, %b: tensor<512x512xf16>, %c: tensor<1024x512xf32>) -> tensor<1024x512xf32> {
  // expected-error @below {{partial_reduction does not go with an intrinsic: it cannot be compiled; use `reduction` (defect partial-intrinsic) [tile-distribution]}}
  // expected-error @below {{partial_reduction [4, 0, 32] tiles a parallel loop, but the reduction loops are [2]: it cannot be compiled (defect partial-parallel-loop) [tile-distribution]}}
  // expected-note @below {{the nearest legal config is}}
  %d = linalg.matmul {compilation_info = #config} ins(%a, %b : tensor<1024x512xf16>, tensor<512x512xf16>) outs(%c : tensor<1024x512xf32>) -> tensor<1024x512xf32>
  return %d : tensor<1024x512xf32>
}

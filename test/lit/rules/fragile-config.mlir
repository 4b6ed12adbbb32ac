// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// Rows and columns may both be masked.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1], workgroup = [64, 64, 0], subgroup_basis = [[2, 2, 1], [0, 1, 2]], reduction = [0, 0, 32]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
func.func @f(%a: tensor<1000x512xf16>, %b: tensor<512x500xf16>, %c: tensor<1000x500xf32>) -> tensor<1000x500xf32> {
  %d = linalg.matmul {compilation_info = #config} ins(%a, %b : tensor<1000x512xf16>, tensor<512x500xf16>) outs(%c : tensor<1000x500xf32>) -> tensor<1000x500xf32>
  return %d : tensor<1000x500xf32>
}

// -----

// So may K alone.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1], workgroup = [64, 64, 0], subgroup_basis = [[2, 2, 1], [0, 1, 2]], reduction = [0, 0, 32]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
func.func @f(%a: tensor<1024x500xf16>, %b: tensor<500x512xf16>, %c: tensor<1024x512xf32>) -> tensor<1024x512xf32> {
  %d = linalg.matmul {compilation_info = #config} ins(%a, %b : tensor<1024x500xf16>, tensor<500x512xf16>) outs(%c : tensor<1024x512xf32>) -> tensor<1024x512xf32>
  return %d : tensor<1024x512xf32>
}

// -----

// But not K and the rows.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1], workgroup = [64, 64, 0], subgroup_basis = [[2, 2, 1], [0, 1, 2]], reduction = [0, 0, 32]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
func.func @f(%a: tensor<1000x500xf16>, %b: tensor<500x512xf16>, %c: tensor<1000x512xf32>) -> tensor<1000x512xf32> {
  // expected-warning @below {{reduction loop 2 has 500 elements, which steps of 32 may not divide: IREE often fails to compile that (defect masked-reduction) [fragile-config]}}
  %d = linalg.matmul {compilation_info = #config} ins(%a, %b : tensor<1000x500xf16>, tensor<500x512xf16>) outs(%c : tensor<1000x512xf32>) -> tensor<1000x512xf32>
  return %d : tensor<1000x512xf32>
}

// -----

// A tile that is larger than its loop, and no other mask.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1], workgroup = [64, 64, 0], subgroup_basis = [[2, 2, 1], [0, 1, 2]], reduction = [0, 0, 32]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
func.func @f(%a: tensor<60x512xf16>, %b: tensor<512x512xf16>, %c: tensor<60x512xf32>) -> tensor<60x512xf32> {
  %d = linalg.matmul {compilation_info = #config} ins(%a, %b : tensor<60x512xf16>, tensor<512x512xf16>) outs(%c : tensor<60x512xf32>) -> tensor<60x512xf32>
  return %d : tensor<60x512xf32>
}

// -----

// The same with a second mask.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1], workgroup = [64, 64, 0], subgroup_basis = [[2, 2, 1], [0, 1, 2]], reduction = [0, 0, 32]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
func.func @f(%a: tensor<60x512xf16>, %b: tensor<512x500xf16>, %c: tensor<60x500xf32>) -> tensor<60x500xf32> {
  // expected-warning @below {{tiles of [64, 64, 32] leave more than one loop to be masked: IREE often fails to compile that (defect several-masks) [fragile-config]}}
  %d = linalg.matmul {compilation_info = #config} ins(%a, %b : tensor<60x512xf16>, tensor<512x500xf16>) outs(%c : tensor<60x500xf32>) -> tensor<60x500xf32>
  return %d : tensor<60x500xf32>
}

// -----

// A dynamic loop that is not tiled.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, workgroup = [64, 64, 0], subgroup_basis = [[2, 2, 1], [0, 1, 2]], reduction = [0, 0, 0]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
func.func @f(%a: tensor<1024x?xf16>, %b: tensor<?x512xf16>, %c: tensor<1024x512xf32>) -> tensor<1024x512xf32> {
  // expected-warning @below {{loop 2 is dynamic and not tiled: IREE often fails to compile that (defect untiled-dynamic-loop) [fragile-config]}}
  %d = linalg.matmul {compilation_info = #config} ins(%a, %b : tensor<1024x?xf16>, tensor<?x512xf16>) outs(%c : tensor<1024x512xf32>) -> tensor<1024x512xf32>
  return %d : tensor<1024x512xf32>
}

// -----

// TileAndFuse on a dynamic loop, with padding.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{convert_acc_gemm, mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, padding = [64, 64, 32], promote_operands = [0, 1], workgroup = [64, 64, 0], subgroup = [2, 2, 0], reduction = [0, 0, 2]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
func.func @f(%a: tensor<?x512xf16>, %b: tensor<512x512xf16>, %c: tensor<?x512xf32>) -> tensor<?x512xf32> {
  %d = linalg.matmul {compilation_info = #config} ins(%a, %b : tensor<?x512xf16>, tensor<512x512xf16>) outs(%c : tensor<?x512xf32>) -> tensor<?x512xf32>
  return %d : tensor<?x512xf32>
}

// -----

// The same without.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1], workgroup = [64, 64, 0], subgroup = [2, 2, 0], reduction = [0, 0, 2]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
func.func @f(%a: tensor<?x512xf16>, %b: tensor<512x512xf16>, %c: tensor<?x512xf32>) -> tensor<?x512xf32> {
  // expected-warning @below {{loop 0 has ? elements, a tile of 64 and no `padding`: IREE often fails on that (defect unpadded-dynamic-edge) [fragile-config]}}
  %d = linalg.matmul {compilation_info = #config} ins(%a, %b : tensor<?x512xf16>, tensor<512x512xf16>) outs(%c : tensor<?x512xf32>) -> tensor<?x512xf32>
  return %d : tensor<?x512xf32>
}

// -----

// A dynamic reduction, with rows that need a mask as well.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{workgroup = [4, 0], reduction = [0, 64], lane_basis = [[1, 64], [0, 1]], subgroup_basis = [[1, 1], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @f(%x: tensor<510x?xf32>, %y: tensor<510xf32>) -> tensor<510xf32> {
  // expected-warning @below {{tiles of [4, 64] leave more than one loop to be masked: IREE often fails to compile that (defect several-masks) [fragile-config]}}
  %0 = linalg.reduce { arith.addf } ins(%x : tensor<510x?xf32>) outs(%y : tensor<510xf32>) dimensions = [1] {compilation_info = #config}
  return %0 : tensor<510xf32>
}

// -----

// A padded result that starts from data.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, padding = [64, 64, 32], promote_operands = [0, 1], workgroup = [64, 64, 0], subgroup = [2, 2, 0], reduction = [0, 0, 2]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
func.func @f(%a: tensor<1008x512xf16>, %b: tensor<512x512xf16>, %c: tensor<1008x512xf32>) -> tensor<1008x512xf32> {
  // expected-warning @below {{the result is padded and starts from data: IREE often fails on that without convert_acc_gemm (defect padded-accumulator) [fragile-config]}}
  %d = linalg.matmul {compilation_info = #config} ins(%a, %b : tensor<1008x512xf16>, tensor<512x512xf16>) outs(%c : tensor<1008x512xf32>) -> tensor<1008x512xf32>
  return %d : tensor<1008x512xf32>
}

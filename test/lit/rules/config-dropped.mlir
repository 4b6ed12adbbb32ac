// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// A lowering_config with a translation_info on its function.
#lowering = #iree_gpu.lowering_config<{
  mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
  workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>
#translation = #iree_codegen.translation_info<
  pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c attributes {translation_info = #translation} {
  %0 = linalg.matmul {lowering_config = #lowering} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// And without.
#lowering = #iree_gpu.lowering_config<{
  mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
  workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-warning @below {{lowering_config has no translation_info with it, so IREE will overwrite it [config-dropped]}}
  %0 = linalg.matmul {lowering_config = #lowering} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// IREE keeps the config of an op whose loops it leaves alone.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 0], partial_reduction = [0, 1024], thread = [0, 4],
    lane_basis = [[1, 64], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!rows = tensor<2x4096xf32>
!sums = tensor<2xf32>
func.func @row_sum(%a: !rows, %c: !sums) -> !sums {
  %0 = linalg.reduce { arith.addf } ins(%a : !rows) outs(%c : !sums) dimensions = [1]
      {compilation_info = #config}
  return %0 : !sums
}

// -----

// It folds a loop of extent 1.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 0], partial_reduction = [0, 1024], thread = [0, 4],
    lane_basis = [[1, 64], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!rows = tensor<1x4096xf32>
!sums = tensor<1xf32>
func.func @row_sum(%a: !rows, %c: !sums) -> !sums {
  // expected-warning @below {{IREE is likely to drop this config when it folds its loops of extent 1; configure the output of `iree-compile --compile-to=executable-sources` instead (defect folded-unit-loop) [config-dropped]}}
  %0 = linalg.reduce { arith.addf } ins(%a : !rows) outs(%c : !sums) dimensions = [1]
      {compilation_info = #config}
  return %0 : !sums
}

// -----

// It merges the loops of an elementwise op.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 256], thread = [1, 1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
#all = affine_map<(i, j) -> (i, j)>
!t = tensor<512x512xf32>
func.func @add(%a: !t, %b: !t) -> !t {
  // expected-warning @below {{IREE is likely to drop this config when it merges its adjacent loops; configure the output of `iree-compile --compile-to=executable-sources` instead (defect merged-loops) [config-dropped]}}
  %0 = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%a : !t) outs(%b : !t) attrs = {compilation_info = #config} {
  ^bb0(%x: f32, %y: f32):
    %sum = arith.addf %x, %y : f32
    linalg.yield %sum : f32
  } -> !t
  return %0 : !t
}

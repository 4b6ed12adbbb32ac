// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// All 64 lanes on one loop.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 0], partial_reduction = [0, 1024], thread = [0, 4],
    lane_basis = [[1, 64], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!rows = tensor<1024x4096xf32>
!sums = tensor<1024xf32>
func.func @row_sum(%a: !rows, %c: !sums) -> !sums {
  %0 = linalg.reduce { arith.addf } ins(%a : !rows) outs(%c : !sums) dimensions = [1]
      {compilation_info = #config}
  return %0 : !sums
}

// -----

// Or on two.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [2, 0], partial_reduction = [0, 1024], thread = [0, 4],
    lane_basis = [[2, 32], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!rows = tensor<1024x4096xf32>
!sums = tensor<1024xf32>
func.func @row_sum(%a: !rows, %c: !sums) -> !sums {
  %0 = linalg.reduce { arith.addf } ins(%a : !rows) outs(%c : !sums) dimensions = [1]
      {compilation_info = #config}
  return %0 : !sums
}

// -----

// Half of them: the others repeat their work.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 0], partial_reduction = [0, 1024], thread = [0, 4],
    lane_basis = [[1, 32], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!rows = tensor<1024x4096xf32>
!sums = tensor<1024xf32>
func.func @row_sum(%a: !rows, %c: !sums) -> !sums {
  %0 = linalg.reduce { arith.addf } ins(%a : !rows) outs(%c : !sums) dimensions = [1]
      {compilation_info = #config}
  return %0 : !sums
}

// -----

// Twice as many as a subgroup has.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [2, 0], partial_reduction = [0, 1024], thread = [0, 4],
    lane_basis = [[2, 64], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!rows = tensor<1024x4096xf32>
!sums = tensor<1024xf32>
func.func @row_sum(%a: !rows, %c: !sums) -> !sums {
  // expected-error @below {{lane_basis counts 128 lanes, which does not divide the subgroup size 64: some elements of each tile belong to no lane of their subgroup [lane-coverage]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.reduce { arith.addf } ins(%a : !rows) outs(%c : !sums) dimensions = [1]
      {compilation_info = #config}
  return %0 : !sums
}

// -----

// A count that does not divide 64.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 0], partial_reduction = [0, 768], thread = [0, 4],
    lane_basis = [[1, 48], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!rows = tensor<1024x3072xf32>
!sums = tensor<1024xf32>
func.func @row_sum(%a: !rows, %c: !sums) -> !sums {
  // expected-error @below {{lane_basis counts 48 lanes, which does not divide the subgroup size 64: some elements of each tile belong to no lane of their subgroup [lane-coverage]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.reduce { arith.addf } ins(%a : !rows) outs(%c : !sums) dimensions = [1]
      {compilation_info = #config}
  return %0 : !sums
}

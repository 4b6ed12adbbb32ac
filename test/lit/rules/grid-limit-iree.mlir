// RUN: kconfig-opt %s --verify-kernel-config --target sm_80 %{cases}

// IREE puts all workgroups on x, where CUDA allows 2^31 - 1.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [256], thread = [1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 32>>
!v = tensor<549755813632xf32>
func.func @add(%a: !v, %b: !v) -> !v {
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%a : !v) outs(%b : !v) attrs = {compilation_info = #config} {
  ^bb0(%x: f32, %y: f32):
    %sum = arith.addf %x, %y : f32
    linalg.yield %sum : f32
  } -> !v
  return %0 : !v
}

// -----

// One more.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [256], thread = [1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 32>>
!v = tensor<549755813888xf32>
func.func @add(%a: !v, %b: !v) -> !v {
  // expected-error @below {{the grid has 2147483648 workgroups on x, but the device allows 2147483647: the kernel cannot launch [grid-limit]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%a : !v) outs(%b : !v) attrs = {compilation_info = #config} {
  ^bb0(%x: f32, %y: f32):
    %sum = arith.addf %x, %y : f32
    linalg.yield %sum : f32
  } -> !v
  return %0 : !v
}

// -----

// VectorDistribute.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 0], partial_reduction = [0, 1024], thread = [0, 4],
    lane_basis = [[1, 32], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [128, 1, 1] subgroup_size = 32>>
!rows = tensor<2147483648x4096xf32>
!sums = tensor<2147483648xf32>
func.func @row_sum(%a: !rows, %c: !sums) -> !sums {
  // expected-error @below {{the grid has 2147483648 workgroups on x, but the device allows 2147483647: the kernel cannot launch [grid-limit]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.reduce { arith.addf } ins(%a : !rows) outs(%c : !sums) dimensions = [1]
      {compilation_info = #config}
  return %0 : !sums
}

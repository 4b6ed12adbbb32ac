// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// HIP launches fewer than 2^32 threads on an axis: 2^24 - 1 workgroups of 256.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [256], thread = [1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!v = tensor<4294967040xf32>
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

// One workgroup more.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [256], thread = [1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!v = tensor<4294967296xf32>
func.func @add(%a: !v, %b: !v) -> !v {
  // expected-error @below {{16777216 workgroups of 256 make 4294967296 threads on x, but the device allows 4294967295: the kernel cannot launch [grid-threads]}}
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

// VectorDistribute, with a workgroup for each row.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 0], partial_reduction = [0, 1024], thread = [0, 4],
    lane_basis = [[1, 64], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!rows = tensor<16777215x4096xf32>
!sums = tensor<16777215xf32>
func.func @row_sum(%a: !rows, %c: !sums) -> !sums {
  %0 = linalg.reduce { arith.addf } ins(%a : !rows) outs(%c : !sums) dimensions = [1]
      {compilation_info = #config}
  return %0 : !sums
}

// -----

// One row more.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 0], partial_reduction = [0, 1024], thread = [0, 4],
    lane_basis = [[1, 64], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!rows = tensor<16777216x4096xf32>
!sums = tensor<16777216xf32>
func.func @row_sum(%a: !rows, %c: !sums) -> !sums {
  // expected-error @below {{16777216 workgroups of 256 make 4294967296 threads on x, but the device allows 4294967295: the kernel cannot launch [grid-threads]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.reduce { arith.addf } ins(%a : !rows) outs(%c : !sums) dimensions = [1]
      {compilation_info = #config}
  return %0 : !sums
}

// -----

// Only the threads on x count against x.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 0], partial_reduction = [0, 1024], thread = [0, 4],
    lane_basis = [[1, 64], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [128, 2, 1] subgroup_size = 64>>
!rows = tensor<16777216x4096xf32>
!sums = tensor<16777216xf32>
func.func @row_sum(%a: !rows, %c: !sums) -> !sums {
  %0 = linalg.reduce { arith.addf } ins(%a : !rows) outs(%c : !sums) dimensions = [1]
      {compilation_info = #config}
  return %0 : !sums
}

// -----

// A schedule.
#schedule = {workgroup_size = [256, 1, 1], tile = [256], threads = [256]}
!v = tensor<4294967296xf32>
func.func @add(%a: !v, %b: !v) -> !v {
  // expected-error @below {{16777216 workgroups of 256 make 4294967296 threads on x, but the device allows 4294967295: the kernel cannot launch [grid-threads]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%a : !v) outs(%b : !v) attrs = {kconfig.schedule = #schedule} {
  ^bb0(%x: f32, %y: f32):
    %sum = arith.addf %x, %y : f32
    linalg.yield %sum : f32
  } -> !v
  return %0 : !v
}

// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// A consumer of whole rows has a config of its own.
#root = #iree_gpu.lowering_config<{
  workgroup = [1, 0], partial_reduction = [0, 1024], thread = [0, 4],
  lane_basis = [[1, 64], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>
#consumer = #iree_gpu.lowering_config<{
  serial = [0, 1024], thread = [0, 4], lane_basis = [[1, 64], [0, 1]],
  subgroup_basis = [[1, 4], [0, 1]]}>
#translation = #iree_codegen.translation_info<
  pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
!rows = tensor<1024x4096xf32>
!sums = tensor<1024xf32>
func.func @normalize(%a: !rows, %zeros: !sums, %out: !rows) -> !rows
    attributes {translation_info = #translation} {
  %sums = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%a : !rows) outs(%zeros : !sums)
      attrs = {lowering_config = #root} {
  ^bb0(%x: f32, %sum: f32):
    %next = arith.addf %x, %sum : f32
    linalg.yield %next : f32
  } -> !sums
  %0 = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%a, %sums : !rows, !sums) outs(%out : !rows)
      attrs = {lowering_config = #consumer} {
  ^bb0(%x: f32, %sum: f32, %unused: f32):
    %share = arith.divf %x, %sum : f32
    linalg.yield %share : f32
  } -> !rows
  return %0 : !rows
}

// -----

// The same without it.
#root = #iree_gpu.lowering_config<{
  workgroup = [1, 0], partial_reduction = [0, 1024], thread = [0, 4],
  lane_basis = [[1, 64], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>
#translation = #iree_codegen.translation_info<
  pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
!rows = tensor<1024x4096xf32>
!sums = tensor<1024xf32>
func.func @normalize(%a: !rows, %zeros: !sums, %out: !rows) -> !rows
    attributes {translation_info = #translation} {
  // expected-error @below {{a consumer of whole rows runs in this kernel without its own lowering_config: it cannot be compiled (defect row-pass-without-config) [unconfigured-op]}}
  // expected-note @below {{the nearest legal config is}}
  %sums = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%a : !rows) outs(%zeros : !sums)
      attrs = {lowering_config = #root} {
  ^bb0(%x: f32, %sum: f32):
    %next = arith.addf %x, %sum : f32
    linalg.yield %next : f32
  } -> !sums
  %0 = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%a, %sums : !rows, !sums) outs(%out : !rows) {
  ^bb0(%x: f32, %sum: f32, %unused: f32):
    %share = arith.divf %x, %sum : f32
    linalg.yield %share : f32
  } -> !rows
  return %0 : !rows
}

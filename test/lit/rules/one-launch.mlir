// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// The op and its function agree.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
#translation = #iree_codegen.translation_info<
  pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c attributes {translation_info = #translation} {
  // expected-warning @below {{nothing reads compilation_info on linalg.matmul: in a dispatch, the function's translation_info comes first [unread-config]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// They agree on the product only.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
#translation = #iree_codegen.translation_info<
  pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [128, 2, 1] subgroup_size = 64>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c attributes {translation_info = #translation} {
  // expected-error @below {{one launch has one workgroup_size, but this one's configs state [256, 1, 1] and [128, 2, 1] [one-launch]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// One compilation_info in a dispatch, and a plain lowering_config on the other op.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 0], partial_reduction = [0, 1024], thread = [0, 4],
    lane_basis = [[1, 64], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
#consumer = #iree_gpu.lowering_config<{
  serial = [0, 1024], thread = [0, 4], lane_basis = [[1, 64], [0, 1]],
  subgroup_basis = [[1, 4], [0, 1]]}>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
!rows = tensor<1024x4096xf32>
!sums = tensor<1024xf32>
func.func @normalize(%a: !rows, %zeros: !sums, %out: !rows) -> !rows
    attributes {hal.executable.target = #hal.executable.target<"rocm", "rocm-hsaco-fb">} {
  %sums = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%a : !rows) outs(%zeros : !sums)
      attrs = {compilation_info = #config} {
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

// Two that agree.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 0], partial_reduction = [0, 1024], thread = [0, 4],
    lane_basis = [[1, 64], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
#other = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    serial = [0, 1024], thread = [0, 4], lane_basis = [[1, 64], [0, 1]],
    subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
!rows = tensor<1024x4096xf32>
!sums = tensor<1024xf32>
func.func @normalize(%a: !rows, %zeros: !sums, %out: !rows) -> !rows
    attributes {hal.executable.target = #hal.executable.target<"rocm", "rocm-hsaco-fb">} {
  // expected-error @below {{2 ops of one launch carry compilation_info, but IREE allows one: give the others a plain lowering_config [one-launch]}}
  %sums = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%a : !rows) outs(%zeros : !sums)
      attrs = {compilation_info = #config} {
  ^bb0(%x: f32, %sum: f32):
    %next = arith.addf %x, %sum : f32
    linalg.yield %next : f32
  } -> !sums
  %0 = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%a, %sums : !rows, !sums) outs(%out : !rows)
      attrs = {compilation_info = #other} {
  ^bb0(%x: f32, %sum: f32, %unused: f32):
    %share = arith.divf %x, %sum : f32
    linalg.yield %share : f32
  } -> !rows
  return %0 : !rows
}

// -----

// Two that do not.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 0], partial_reduction = [0, 1024], thread = [0, 4],
    lane_basis = [[1, 64], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
#other = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    serial = [0, 1024], thread = [0, 4], lane_basis = [[1, 64], [0, 1]],
    subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [512, 1, 1] subgroup_size = 64>>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
!rows = tensor<1024x4096xf32>
!sums = tensor<1024xf32>
func.func @normalize(%a: !rows, %zeros: !sums, %out: !rows) -> !rows
    attributes {hal.executable.target = #hal.executable.target<"rocm", "rocm-hsaco-fb">} {
  // expected-error @below {{one launch has one workgroup_size, but this one's configs state [256, 1, 1] and [512, 1, 1] [one-launch]}}
  %sums = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%a : !rows) outs(%zeros : !sums)
      attrs = {compilation_info = #config} {
  ^bb0(%x: f32, %sum: f32):
    %next = arith.addf %x, %sum : f32
    linalg.yield %next : f32
  } -> !sums
  %0 = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%a, %sums : !rows, !sums) outs(%out : !rows)
      attrs = {compilation_info = #other} {
  ^bb0(%x: f32, %sum: f32, %unused: f32):
    %share = arith.divf %x, %sum : f32
    linalg.yield %share : f32
  } -> !rows
  return %0 : !rows
}

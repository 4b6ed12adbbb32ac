// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// The form that IREE itself writes: tiles on the op, and the launch on its function.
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

// Not flat.
#lowering = #iree_gpu.lowering_config<{
  mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
  workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>
#translation = #iree_codegen.translation_info<
  pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [128, 2, 1] subgroup_size = 64>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c attributes {translation_info = #translation} {
  %0 = linalg.matmul {lowering_config = #lowering} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// The function's threads are too few for the op's layout.
#lowering = #iree_gpu.lowering_config<{
  mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
  workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>
#translation = #iree_codegen.translation_info<
  pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 2, 1] subgroup_size = 64>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c attributes {translation_info = #translation} {
  // expected-error @below {{workgroup_size [64, 2, 1] has 128 threads, but 2x2 subgroups of 64 need 256: rows 32..63 of each 64x128 tile are never written [thread-coverage]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  %0 = linalg.matmul {lowering_config = #lowering} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// On buffers.
#lowering = #iree_gpu.lowering_config<{
  mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
  workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>
#translation = #iree_codegen.translation_info<
  pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 2, 1] subgroup_size = 64>
!a = memref<512x512xf16>
!c = memref<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) attributes {translation_info = #translation} {
  // expected-error @below {{workgroup_size [64, 2, 1] has 128 threads, but 2x2 subgroups of 64 need 256: rows 32..63 of each 64x128 tile are never written [thread-coverage]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  linalg.matmul {lowering_config = #lowering} ins(%a, %b : !a, !a) outs(%c : !c)
  return
}

// -----

// A consumer's layout must fit the same launch.
#root = #iree_gpu.lowering_config<{
  workgroup = [1, 0], partial_reduction = [0, 1024], thread = [0, 4],
  lane_basis = [[1, 64], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>
#consumer = #iree_gpu.lowering_config<{
  serial = [0, 2048], thread = [0, 4], lane_basis = [[1, 64], [0, 1]],
  subgroup_basis = [[1, 8], [0, 1]]}>
#translation = #iree_codegen.translation_info<
  pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
!rows = tensor<1024x4096xf32>
!sums = tensor<1024xf32>
func.func @normalize(%a: !rows, %zeros: !sums, %out: !rows) -> !rows
    attributes {translation_info = #translation} {
  // expected-error @below {{workgroup_size [256, 1, 1] has 256 threads, but 8 subgroups of 64 in a consumer of whole rows need 512: rows 1024..2047 of each 2048 tile are never written [thread-coverage]}}
  // expected-note @below {{the nearest legal config is}}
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

// A launch without any tiles.
#translation = #iree_codegen.translation_info<
  pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c attributes {translation_info = #translation} {
  // expected-remark @below {{only the launch limits were checked, not the grid, tiles, ownership or shared memory: no op has a lowering_config}}
  %0 = linalg.matmul ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// Each thread has 2x2 elements of a transposed result.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [16, 16, 0], reduction = [0, 0, 4], thread = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<32x16xf32>
!b = tensor<16x32xf32>
!c = tensor<32x32xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  // expected-error @below {{the result has loop 1 before loop 0, and each thread computes several elements along both: IREE then adds terms to each other's sums (defect accumulator-order) [transposed-result]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.contract indexing_maps = [
      affine_map<(m, n, k) -> (m, k)>,
      affine_map<(m, n, k) -> (k, n)>,
      affine_map<(m, n, k) -> (n, m)>]
      {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Attention keeps its partial results in front: two queries and four keys for each thread.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [32, 0, 0, 32], partial_reduction = [0, 0, 4, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
#qk = #iree_gpu.lowering_config<{thread = [2, 4, 4],
  lane_basis = [[1, 1, 16, 4], [2, 0, 1]], subgroup_basis = [[1, 1, 1, 1], [2, 0, 1]]}>
#pv = #iree_gpu.lowering_config<{thread = [2, 4, 4],
  lane_basis = [[1, 1, 16, 4], [2, 1, 3]], subgroup_basis = [[1, 1, 1, 1], [2, 1, 3]]}>
!t = tensor<32x32xf32>
func.func @f(%q: !t, %k: !t, %v: !t, %scale: f32) -> !t {
  %empty = tensor.empty() : !t
  // expected-error @below {{the result has loop 2 before loop 0, and each thread computes several elements along both: IREE then adds terms to each other's sums (defect accumulator-order) [transposed-result]}}
  // expected-note @below {{the nearest legal config}}
  %0 = iree_linalg_ext.attention <indexing_maps = [
      affine_map<(m, h, k, n) -> (m, h)>, affine_map<(m, h, k, n) -> (k, h)>,
      affine_map<(m, h, k, n) -> (k, n)>, affine_map<(m, h, k, n) -> ()>,
      affine_map<(m, h, k, n) -> (m, n)>],
      decomposition_config = {qk_attrs = {lowering_config = #qk}, pv_attrs = {lowering_config = #pv}}>
      {compilation_info = #config} ins(%q, %k, %v, %scale : !t, !t, !t, f32) outs(%empty : !t) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> !t
  return %0 : !t
}

// -----

// Each thread has one row of it.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [16, 16, 0], reduction = [0, 0, 4], thread = [4, 1, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<32x16xf32>
!b = tensor<16x32xf32>
!c = tensor<32x32xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.contract indexing_maps = [
      affine_map<(m, n, k) -> (m, k)>,
      affine_map<(m, n, k) -> (k, n)>,
      affine_map<(m, n, k) -> (n, m)>]
      {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Where the tiles do not divide a loop, IREE goes along it one element at a time.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [16, 16, 0], reduction = [0, 0, 4], thread = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<40x16xf32>
!b = tensor<16x32xf32>
!c = tensor<32x40xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.contract indexing_maps = [
      affine_map<(m, n, k) -> (m, k)>,
      affine_map<(m, n, k) -> (k, n)>,
      affine_map<(m, n, k) -> (n, m)>]
      {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// So it does through a piece of more than 64 elements.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [256, 32, 0], reduction = [0, 0, 4], thread = [16, 8, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<256x16xf32>
!b = tensor<16x32xf32>
!c = tensor<32x256xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.contract indexing_maps = [
      affine_map<(m, n, k) -> (m, k)>,
      affine_map<(m, n, k) -> (k, n)>,
      affine_map<(m, n, k) -> (n, m)>]
      {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

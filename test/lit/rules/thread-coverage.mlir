// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// 2x2 subgroups of 64, flat.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// And not flat.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [128, 2, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Half of the threads. IREE compiles this without a word.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 2, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [64, 2, 1] has 128 threads, but 2x2 subgroups of 64 need 256: rows 32..63 of each 64x128 tile are never written [thread-coverage]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// One subgroup short.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [192, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [192, 1, 1] has 192 threads, but 2x2 subgroups of 64 need 256: 2048 elements of each 64x128 tile are never written [thread-coverage]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// With M varying fastest, it is columns that are lost.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [1, 0, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [128, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [128, 1, 1] has 128 threads, but 2x2 subgroups of 64 need 256: columns 64..127 of each 64x128 tile are never written [thread-coverage]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Subgroups that share a reduction.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 0], partial_reduction = [0, 1024], thread = [0, 4],
    lane_basis = [[1, 64], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [192, 1, 1] subgroup_size = 64>>
!rows = tensor<1024x4096xf32>
!sums = tensor<1024xf32>
func.func @row_sum(%a: !rows, %c: !sums) -> !sums {
  // expected-error @below {{workgroup_size [192, 1, 1] has 192 threads, but 4 subgroups of 64 need 256: part of each reduction is left out of its result [thread-coverage]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  %0 = linalg.reduce { arith.addf } ins(%a : !rows) outs(%c : !sums) dimensions = [1]
      {compilation_info = #config}
  return %0 : !sums
}

// -----

// Attention.
#qk = #iree_gpu.lowering_config<{
  mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16, col_major = true>,
  promote_operands = [0, 1], subgroup_basis = [[1, 4, 1, 1, 1], [0, 1, 2, 3]]}>
#pv = #iree_gpu.lowering_config<{
  mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16, col_major = true>,
  promote_operands = [1], subgroup_basis = [[1, 4, 1, 1, 1], [0, 1, 3, 4]]}>
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    promote_operands = [0, 1, 2], workgroup = [1, 64, 0, 0, 64], reduction = [0, 0, 0, 64, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 4, 1] subgroup_size = 64>>
!q = tensor<8x1024x64xf16>
func.func @attention(%q: !q, %k: !q, %v: !q, %out: !q) -> !q {
  %scale = arith.constant 0.125 : f16
  %0 = iree_linalg_ext.attention <indexing_maps = [
      affine_map<(b, m, k1, k2, n) -> (b, m, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, n)>,
      affine_map<(b, m, k1, k2, n) -> ()>,
      affine_map<(b, m, k1, k2, n) -> (b, m, n)>],
      decomposition_config = {qk_attrs = {lowering_config = #qk}, pv_attrs = {lowering_config = #pv}}>
      {compilation_info = #config}
      ins(%q, %k, %v, %scale : !q, !q, !q, f16) outs(%out : !q) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> !q
  return %0 : !q
}

// -----

// Each product is judged on its own.
#qk = #iree_gpu.lowering_config<{
  mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16, col_major = true>,
  promote_operands = [0, 1], subgroup_basis = [[1, 4, 1, 1, 1], [0, 1, 2, 3]]}>
#pv = #iree_gpu.lowering_config<{
  mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16, col_major = true>,
  promote_operands = [1], subgroup_basis = [[1, 4, 1, 1, 1], [0, 1, 3, 4]]}>
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    promote_operands = [0, 1, 2], workgroup = [1, 64, 0, 0, 64], reduction = [0, 0, 0, 64, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 2, 1] subgroup_size = 64>>
!q = tensor<8x1024x64xf16>
func.func @attention(%q: !q, %k: !q, %v: !q, %out: !q) -> !q {
  %scale = arith.constant 0.125 : f16
  // expected-error @below {{workgroup_size [64, 2, 1] has 128 threads, but 4 subgroups of 64 in qk_attrs need 256: rows 32..63 of each 64x64 tile are never written [thread-coverage]}}
  // expected-error @below {{workgroup_size [64, 2, 1] has 128 threads, but 4 subgroups of 64 in pv_attrs need 256: rows 32..63 of each 64x64 tile are never written [thread-coverage]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  %0 = iree_linalg_ext.attention <indexing_maps = [
      affine_map<(b, m, k1, k2, n) -> (b, m, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, n)>,
      affine_map<(b, m, k1, k2, n) -> ()>,
      affine_map<(b, m, k1, k2, n) -> (b, m, n)>],
      decomposition_config = {qk_attrs = {lowering_config = #qk}, pv_attrs = {lowering_config = #pv}}>
      {compilation_info = #config}
      ins(%q, %k, %v, %scale : !q, !q, !q, f16) outs(%out : !q) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> !q
  return %0 : !q
}

// -----

// A schedule needs the product of `threads`, in any shape.
#schedule = {workgroup_size = [8, 8, 4], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1]}
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-warning @below {{IREE ignores the kconfig.schedule}}
  %0 = linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// One thread short.
#schedule = {workgroup_size = [255, 1, 1], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1]}
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [255, 1, 1] has 255 threads, but threads = [16, 16, 1] needs 256: the others' share of each tile is never computed [thread-coverage]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  %0 = linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A tile that threads and vectors do not divide.
#schedule = {workgroup_size = [256, 1, 1], tile = [48, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1]}
!a = tensor<384x512xf32>
!b = tensor<512x512xf32>
!c = tensor<384x512xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{loop 0 has a tile of 48, which is no multiple of 16 threads times 2 elements: some elements have no owner, or two [thread-coverage]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A schedule for attention may not share out the head's loop.
#schedule = {workgroup_size = [128, 1, 1], tile = [1, 64, 64, 8, 64], threads = [1, 64, 2, 1, 1]}
!q = tensor<8x1024x64xf16>
func.func @attention(%q: !q, %k: !q, %v: !q, %out: !q) -> !q {
  %scale = arith.constant 0.125 : f16
  // expected-error @below {{loop 2, the head size, has 2 threads, but a score must be complete in one thread before its exponential is taken [thread-coverage]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = iree_linalg_ext.attention <indexing_maps = [
      affine_map<(b, m, k1, k2, n) -> (b, m, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, n)>,
      affine_map<(b, m, k1, k2, n) -> ()>,
      affine_map<(b, m, k1, k2, n) -> (b, m, n)>]>
      {kconfig.schedule = #schedule}
      ins(%q, %k, %v, %scale : !q, !q, !q, f16) outs(%out : !q) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> !q
  return %0 : !q
}

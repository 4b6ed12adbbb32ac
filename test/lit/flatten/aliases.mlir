// RUN: kconfig-opt %s --flatten-workgroup-size --target gfx942 %{cases} -o %t
// RUN: grep -v '^ *//' %t | filecheck %s

// The size changes where it is written, so the op keeps its alias.
// CHECK: workgroup_size = [256, 1, 1] subgroup_size = 64
// CHECK-LABEL: func.func @alias
// CHECK-NEXT: linalg.matmul {compilation_info = #config}
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [128, 2, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @alias(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// An alias within an alias.
// CHECK: workgroup_size = [256, 1, 1] subgroup_size = 64
// CHECK-LABEL: func.func @matmul
// CHECK-NEXT: linalg.matmul {compilation_info = #config}
#intrinsic = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>
#lowering = #iree_gpu.lowering_config<{
  mma_kind = #intrinsic, promote_operands = [0, 1], workgroup = [64, 128, 0],
  reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>
#translation = #iree_codegen.translation_info<
  pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [128, 2, 1] subgroup_size = 64>
#config = #iree_codegen.compilation_info<lowering_config = #lowering, translation_info = #translation>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Attention.
// CHECK: workgroup_size = [256, 1, 1] subgroup_size = 64
// CHECK-LABEL: func.func @attention
// CHECK: {compilation_info = #config}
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

// A schedule.
// CHECK: #schedule = {workgroup_size = [256, 1, 1],
// CHECK-LABEL: func.func @schedule
// CHECK-NEXT: linalg.matmul {kconfig.schedule = #schedule}
#schedule = {workgroup_size = [16, 16, 1], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1]}
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @schedule(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// An alias that is legal on one op and not on the other is flattened for the first alone.
// CHECK: workgroup_size = [128, 2, 1] subgroup_size = 64
// CHECK-LABEL: func.func @halves
// CHECK: workgroup_size = [256, 1, 1] subgroup_size = 64
// CHECK-LABEL: func.func @singles
// CHECK: linalg.matmul {compilation_info = #config}
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [128, 2, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @halves(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}
func.func @singles(%a: !c, %b: !c, %c: !c) -> !c {
  // expected-remark @below {{workgroup_size is left as it is: MFMA_F32_16x16x16_F16 computes f16 x f16 -> f32, but the op is f32 x f32 -> f32: it cannot be compiled; gfx942 has MFMA_F32_16x16x4_F32 for these types [intrinsic-type]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !c, !c) outs(%c : !c) -> !c
  return %0 : !c
}

// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// Axes that are left out count as 1.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A fourth axis.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [256, 1, 1, 1] has 4 axes, but a workgroup has 3 [malformed-config]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// No size at all.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{the config has no workgroup_size [malformed-config]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Nothing says how the tile is shared among subgroups.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{VectorDistribute needs subgroup_basis [malformed-config]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Nothing says how it is shared among lanes.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    promote_operands = [0, 1], workgroup = [64, 128, 0], reduction = [0, 0, 64],
    subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{VectorDistribute needs mma_kind or lane_basis [malformed-config]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// An operand that the op does not have.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 3],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{promote_operands [0, 3] must name different operands, from 0 to 2 [malformed-config]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// TileAndFuse with an intrinsic has `subgroup`.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 4], subgroup = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// The same without it.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 4]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{TileAndFuse with mma_kind needs `subgroup` [malformed-config]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Attention with a config for only one of its products.
#qk = #iree_gpu.lowering_config<{
  mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16, col_major = true>,
  promote_operands = [0, 1], subgroup_basis = [[1, 4, 1, 1, 1], [0, 1, 2, 3]]}>
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    promote_operands = [0, 1, 2], workgroup = [1, 64, 0, 0, 64], reduction = [0, 0, 0, 64, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!q = tensor<8x1024x64xf16>
func.func @attention(%q: !q, %k: !q, %v: !q, %out: !q) -> !q {
  %scale = arith.constant 0.125 : f16
  // expected-error @below {{attention needs decomposition_config with a lowering_config in pv_attrs [malformed-config]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = iree_linalg_ext.attention <indexing_maps = [
      affine_map<(b, m, k1, k2, n) -> (b, m, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, n)>,
      affine_map<(b, m, k1, k2, n) -> ()>,
      affine_map<(b, m, k1, k2, n) -> (b, m, n)>],
      decomposition_config = {qk_attrs = {lowering_config = #qk}}>
      {compilation_info = #config}
      ins(%q, %k, %v, %scale : !q, !q, !q, f16) outs(%out : !q) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> !q
  return %0 : !q
}

// -----

// The schedule format that this release reads.
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1], version = 1}
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-warning @below {{IREE ignores the kconfig.schedule}}
  %0 = linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// The next one.
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1], version = 2}
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{kconfig.schedule has version 2, but this release reads version 1 [malformed-config]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A loop twice in `order`.
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1], order = [0, 1, 1]}
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{order [0, 1, 1] must name different loops, from 0 to 2 [malformed-config]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A fold without its y.
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1], fold = [256]}
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{fold [256] must be two positive workgroup counts, for x and y [malformed-config]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A number where a list belongs.
#schedule = {workgroup_size = [256, 1, 1], tile = 32, threads = [16, 16, 1], vector = [2, 2, 1]}
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{tile must be a list of whole numbers [malformed-config]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// No subgroup size.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1]>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{translation_info has no subgroup_size, which IREE needs here [malformed-config]}}
  // expected-note @below {{the nearest legal config has subgroup_size = 64}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// Exactly the device's 1024.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [128, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[4, 4, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [1024, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// The same, not flat.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [128, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[4, 4, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 4, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// One subgroup more: the launch is all that has to change.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [128, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[4, 4, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [1088, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [1088, 1, 1] has 1088 threads, but the device allows 1024: the kernel cannot launch [thread-limit]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [1024, 1, 1]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Each axis fits, but their product does not, and the layout needs them all.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [128, 128, 0], reduction = [0, 0, 128], subgroup_basis = [[4, 8, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [512, 4, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [512, 4, 1] has 2048 threads, but the device allows 1024: the kernel cannot launch [thread-limit]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// TileAndFuse at the limit.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [32, 32, 0], reduction = [0, 0, 8], thread = [1, 1, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [1024, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// One thread more.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [32, 32, 0], reduction = [0, 0, 8], thread = [1, 1, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [1025, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [1025, 1, 1] has 1025 threads, but the device allows 1024: the kernel cannot launch [thread-limit]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [1024, 1, 1]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// An implicit GEMM.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [1, 2, 32, 64, 0], reduction = [0, 0, 0, 0, 4], subgroup = [1, 1, 2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [1024, 2, 1] subgroup_size = 64,
    {gpu_pipeline_options = #iree_gpu.pipeline_options<use_igemm_convolution = true>}>>
!a = tensor<2x34x34x64xf16>
!b = tensor<3x3x64x64xf16>
!c = tensor<2x32x32x64xf32>
func.func @conv(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [1024, 2, 1] has 2048 threads, but the device allows 1024: the kernel cannot launch [thread-limit]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  %0 = linalg.conv_2d_nhwc_hwcf {compilation_info = #config}
      ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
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
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 32, 1] subgroup_size = 64>>
!q = tensor<8x1024x64xf16>
func.func @attention(%q: !q, %k: !q, %v: !q, %out: !q) -> !q {
  %scale = arith.constant 0.125 : f16
  // expected-error @below {{workgroup_size [64, 32, 1] has 2048 threads, but the device allows 1024: the kernel cannot launch [thread-limit]}}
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

// A schedule at the limit.
#schedule = {workgroup_size = [1024, 1, 1], tile = [1024], threads = [1024]}
!v = tensor<4096xf32>
func.func @add(%a: !v, %b: !v) -> !v {
  // expected-warning @below {{IREE ignores the kconfig.schedule}}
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

// -----

// One thread more.
#schedule = {workgroup_size = [1025, 1, 1], tile = [1025], threads = [1025]}
!v = tensor<4100xf32>
func.func @add(%a: !v, %b: !v) -> !v {
  // expected-error @below {{workgroup_size [1025, 1, 1] has 1025 threads, but the device allows 1024: the kernel cannot launch [thread-limit]}}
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

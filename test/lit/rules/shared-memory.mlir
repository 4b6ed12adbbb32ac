// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// (128 + 128) x 128 f16 is exactly 65536 bytes. IREE drops the padding of rows to fit them.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [128, 128, 0], reduction = [0, 0, 128], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// 32 rows more.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [160, 128, 0], reduction = [0, 0, 128], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<640x512xf16>
!b = tensor<512x512xf16>
!c = tensor<640x512xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{the config needs 73728 bytes of shared memory, but the device has 65536: the kernel cannot launch [shared-memory]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Only promoted operands count.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0],
    workgroup = [160, 128, 0], reduction = [0, 0, 128], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<640x512xf16>
!b = tensor<512x512xf16>
!c = tensor<640x512xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// TileAndFuse counts its reduction tile in intrinsics: 8 x 16.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [128, 128, 0], reduction = [0, 0, 8], convert_acc_gemm, subgroup = [4, 4, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// One intrinsic more.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [128, 128, 0], reduction = [0, 0, 9], convert_acc_gemm, subgroup = [4, 4, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x576xf16>
!b = tensor<576x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{the config needs 73728 bytes of shared memory, but the device has 65536: the kernel cannot launch [shared-memory]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// An implicit GEMM with 2 x 64 x 192 elements.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [1, 2, 32, 64, 0], reduction = [0, 0, 0, 0, 12], convert_acc_gemm, subgroup = [1, 1, 2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64,
    {gpu_pipeline_options = #iree_gpu.pipeline_options<use_igemm_convolution = true>}>>
!a = tensor<2x34x34x64xf16>
!b = tensor<3x3x64x64xf16>
!c = tensor<2x32x32x64xf32>
func.func @conv(%a: !a, %b: !b, %c: !c) -> !c {
  %0 = linalg.conv_2d_nhwc_hwcf {compilation_info = #config}
      ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// And with 2 x 64 x 288.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [1, 2, 32, 64, 0], reduction = [0, 0, 0, 0, 18], convert_acc_gemm, subgroup = [1, 1, 2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64,
    {gpu_pipeline_options = #iree_gpu.pipeline_options<use_igemm_convolution = true>}>>
!a = tensor<2x34x34x64xf16>
!b = tensor<3x3x64x64xf16>
!c = tensor<2x32x32x64xf32>
func.func @conv(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{the config needs 73728 bytes of shared memory, but the device has 65536: the kernel cannot launch [shared-memory]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.conv_2d_nhwc_hwcf {compilation_info = #config}
      ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Attention holds a tile each of Q, K and V: (64 + 2 x 128) x 64.
#qk = #iree_gpu.lowering_config<{
  mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16, col_major = true>,
  promote_operands = [0, 1], subgroup_basis = [[1, 4, 1, 1, 1], [0, 1, 2, 3]]}>
#pv = #iree_gpu.lowering_config<{
  mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16, col_major = true>,
  promote_operands = [1], subgroup_basis = [[1, 4, 1, 1, 1], [0, 1, 3, 4]]}>
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    promote_operands = [0, 1, 2], workgroup = [1, 64, 0, 0, 64], reduction = [0, 0, 0, 128, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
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

// With 256 keys a step.
#qk = #iree_gpu.lowering_config<{
  mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16, col_major = true>,
  promote_operands = [0, 1], subgroup_basis = [[1, 4, 1, 1, 1], [0, 1, 2, 3]]}>
#pv = #iree_gpu.lowering_config<{
  mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16, col_major = true>,
  promote_operands = [1], subgroup_basis = [[1, 4, 1, 1, 1], [0, 1, 3, 4]]}>
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    promote_operands = [0, 1, 2], workgroup = [1, 64, 0, 0, 64], reduction = [0, 0, 0, 256, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!q = tensor<8x1024x64xf16>
func.func @attention(%q: !q, %k: !q, %v: !q, %out: !q) -> !q {
  %scale = arith.constant 0.125 : f16
  // expected-error @below {{the config needs 73728 bytes of shared memory, but the device has 65536: the kernel cannot launch [shared-memory]}}
  // expected-note @below {{the nearest legal config is}}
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

// A schedule with (32 + 32) x 256 f32.
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 256], threads = [16, 16, 1],
             vector = [2, 2, 1], staged = [0, 1]}
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-warning @below {{IREE ignores the kconfig.schedule}}
  %0 = linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// One element more a step.
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 257], threads = [16, 16, 1],
             vector = [2, 2, 1], staged = [0, 1]}
!a = tensor<512x514xf32>
!b = tensor<514x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{the config needs 65792 bytes of shared memory, but the device has 65536: the kernel cannot launch [shared-memory]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// Subgroups on M and N.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Subgroups on K.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 1, 2], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{subgroup_basis shares a reduction loop among subgroups, but IREE never adds up the partial results of intrinsics: each result lacks part of its sum [shared-reduction]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Partial maxima can be merged.
#schedule = {workgroup_size = [64, 1, 1], tile = [1, 64], threads = [1, 64]}
func.func @rows(%x: tensor<8x512xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  // expected-warning @below {{IREE ignores the kconfig.schedule}}
  %0 = linalg.reduce { arith.maximumf } ins(%x : tensor<8x512xf32>) outs(%y : tensor<8xf32>)
      dimensions = [1] {kconfig.schedule = #schedule}
  return %0 : tensor<8xf32>
}

// -----

// Partial differences cannot.
#schedule = {workgroup_size = [64, 1, 1], tile = [1, 64], threads = [1, 64]}
func.func @rows(%x: tensor<8x512xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @below {{threads share a reduction that is no plain sum, product, minimum or maximum: their partial results cannot be merged [shared-reduction]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.reduce { arith.subf } ins(%x : tensor<8x512xf32>) outs(%y : tensor<8xf32>)
      dimensions = [1] {kconfig.schedule = #schedule}
  return %0 : tensor<8xf32>
}

// -----

// A score needs its whole head.
func.func @kernel(%in0: tensor<2x64x128xbf16>, %in1: tensor<2x256x128xbf16>, %in2: tensor<2x256x128xbf16>, %in3: bf16) -> tensor<2x64x128xbf16> {
  %empty = tensor.empty() : tensor<2x64x128xbf16>
  // expected-error @below {{loop 2, the head, is cut into steps, but IREE never adds up their scores: the softmax is taken of partial scores [shared-reduction]}}
  // expected-note @below {{the nearest legal config is}}
  %result = iree_linalg_ext.attention <indexing_maps = [affine_map<(b, m, h, k, n) -> (b, m, h)>, affine_map<(b, m, h, k, n) -> (b, k, h)>, affine_map<(b, m, h, k, n) -> (b, k, n)>, affine_map<(b, m, h, k, n) -> ()>, affine_map<(b, m, h, k, n) -> (b, m, n)>], decomposition_config = {qk_attrs = {lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_BF16>, subgroup_basis = [[1, 1, 1, 1, 1], [0, 1, 2, 3]], promote_operands = [0, 1]}>}, pv_attrs = {lowering_config = #iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_BF16>, subgroup_basis = [[1, 1, 1, 1, 1], [0, 1, 3, 4]], promote_operands = [1]}>}}> {compilation_info = #iree_codegen.compilation_info<lowering_config = #iree_gpu.lowering_config<{workgroup = [1, 16, 0, 0, 128], reduction = [0, 0, 64, 16, 0], promote_operands = [0, 1, 2]}>, translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>} ins(%in0, %in1, %in2, %in3 : tensor<2x64x128xbf16>, tensor<2x256x128xbf16>, tensor<2x256x128xbf16>, bf16) outs(%empty : tensor<2x64x128xbf16>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x64x128xbf16>
  return %result : tensor<2x64x128xbf16>
}

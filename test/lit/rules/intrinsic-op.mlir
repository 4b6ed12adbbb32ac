// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// A product over M, N and K.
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

// A reduction with one input.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, workgroup = [64, 0],
    reduction = [0, 64], subgroup_basis = [[4, 1], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!rows = tensor<1024x4096xf32>
!sums = tensor<1024xf32>
func.func @row_sum(%a: !rows, %c: !sums) -> !sums {
  // expected-error @below {{MFMA_F32_16x16x16_F16 multiplies matrices, but this op is no product over M, N and K loops [intrinsic-op]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.reduce { arith.addf } ins(%a : !rows) outs(%c : !sums) dimensions = [1]
      {compilation_info = #config}
  return %0 : !sums
}

// -----

// The same op on lanes.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 0], partial_reduction = [0, 1024], thread = [0, 4],
    lane_basis = [[1, 64], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!rows = tensor<1024x4096xf32>
!sums = tensor<1024xf32>
func.func @row_sum(%a: !rows, %c: !sums) -> !sums {
  %0 = linalg.reduce { arith.addf } ins(%a : !rows) outs(%c : !sums) dimensions = [1]
      {compilation_info = #config}
  return %0 : !sums
}

// -----

// An elementwise op.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, workgroup = [256], subgroup = [1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!v = tensor<4096xf32>
func.func @add(%a: !v, %b: !v) -> !v {
  // expected-error @below {{MFMA_F32_16x16x16_F16 multiplies matrices, but this op is no product over M, N and K loops [intrinsic-op]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%a : !v) outs(%b : !v) attrs = {compilation_info = #config} {
  ^bb0(%x: f32, %y: f32):
    %sum = arith.addf %x, %y : f32
    linalg.yield %sum : f32
  } -> !v
  return %0 : !v
}

// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// Only a consumer reads the staged result.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1, 2],
    workgroup = [64, 64, 0], reduction = [0, 0, 32], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<64x64xf16>
!b = tensor<64x64xf16>
!c = tensor<64x64xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  // expected-error @below {{promote_operands [0, 1, 2] stages the result, which only a consumer reads: IREE then reads it from shared memory before it is complete (defect promoted-result-consumer) [promoted-result]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  %1 = linalg.map { arith.mulf } ins(%0, %0 : !c, !c) outs(%empty : !c)
  return %1 : !c
}

// -----

// A dynamic batch after a fill.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1, 2],
    workgroup = [1, 32, 32, 0], reduction = [0, 0, 0, 32],
    subgroup_basis = [[1, 1, 1, 1], [0, 1, 2, 3]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<?x32x64xf16>
!b = tensor<?x64x32xf16>
!c = tensor<?x32x32xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %first = arith.constant 0 : index
  %rows = tensor.dim %a, %first : !a
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty(%rows) : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  // expected-error @below {{promote_operands [0, 1, 2] stages a result of dynamic size after a fill: IREE then reads it from shared memory before it is complete (defect promoted-dynamic-result) [promoted-result]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.batch_matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// TileAndFuse onto an argument.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1, 2],
    workgroup = [32, 32, 0], reduction = [0, 0, 2], subgroup = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<64x64xf16>
!b = tensor<64x64xf16>
!c = tensor<64x64xf32>
func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{promote_operands [0, 1, 2] stages a result that starts from data: IREE lets threads race on it in shared memory; add convert_acc_gemm (defect promoted-accumulator) [promoted-result]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// The result stays in registers.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 32], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<64x64xf16>
!b = tensor<64x64xf16>
!c = tensor<64x64xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  %1 = linalg.map { arith.mulf } ins(%0, %0 : !c, !c) outs(%empty : !c)
  return %1 : !c
}

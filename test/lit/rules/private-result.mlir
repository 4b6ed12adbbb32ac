// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// Dynamic rows after a fill.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [16, 32, 0], reduction = [0, 0, 32], subgroup_basis = [[1, 1, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<?x64xf16>
!b = tensor<64x32xf16>
!c = tensor<?x32xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %first = arith.constant 0 : index
  %rows = tensor.dim %a, %first : !a
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty(%rows) : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  // expected-error @below {{loop 0 has ? elements in tiles of 16, so the result's tile has no fixed size: IREE gives each thread a private copy of it, and each writes all of its copy, computed or not, over the result (defect private-result-tile) [private-result]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Onto an argument, the result is built up in place.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [16, 32, 0], reduction = [0, 0, 32], subgroup_basis = [[1, 1, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<?x64xf16>
!b = tensor<64x32xf16>
!c = tensor<?x32xf32>
func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A static edge beside a dynamic batch.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [1, 32, 32, 0], reduction = [0, 0, 0, 32],
    subgroup_basis = [[1, 1, 1, 1], [0, 1, 2, 3]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<?x32x64xf16>
!b = tensor<?x64x48xf16>
!c = tensor<?x32x48xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %first = arith.constant 0 : index
  %rows = tensor.dim %a, %first : !a
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty(%rows) : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  // expected-error @below {{loop 2 has 48 elements in tiles of 32, so the result's tile has no fixed size: IREE gives each thread a private copy of it, and each writes all of its copy, computed or not, over the result (defect private-result-tile) [private-result]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.batch_matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A static edge under partial_reduction.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [8, 0], partial_reduction = [0, 8], thread = [1, 1],
    lane_basis = [[8, 8], [0, 1]], subgroup_basis = [[1, 1], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<30x64xf32>
!c = tensor<30xf32>
func.func @f(%a: !a) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  // expected-error @below {{loop 0 has 30 elements in tiles of 8 under partial_reduction, so the result's tile has no fixed size: IREE gives each thread a private copy of it, and each writes all of its copy, computed or not, over the result (defect private-result-tile) [private-result]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.reduce { arith.addf } ins(%a : !a) outs(%c : !c) dimensions = [1]
      {compilation_info = #config}
  return %0 : !c
}

// -----

// The same edge under `reduction`.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [8, 0], reduction = [0, 8], thread = [1, 1], lane_basis = [[8, 8], [0, 1]],
    subgroup_basis = [[1, 1], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<30x64xf32>
!c = tensor<30xf32>
func.func @f(%a: !a) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.reduce { arith.addf } ins(%a : !a) outs(%c : !c) dimensions = [1]
      {compilation_info = #config}
  return %0 : !c
}

// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// A dynamic K is padded.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [32, 32, 0], reduction = [0, 0, 2], subgroup = [2, 2, 0], padding = [32, 32, 32]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<32x?xf16>
!b = tensor<?x32xf16>
!c = tensor<32x32xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  // expected-error @below {{reduction loop 2 is dynamic, and `padding` makes IREE run it to its largest possible size, 2^53: the kernel never ends (defect endless-padding) [endless-loop]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// VectorDistribute masks the last step, and keeps the intrinsic.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [32, 32, 0], reduction = [0, 0, 32], subgroup_basis = [[1, 1, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<32x?xf16>
!b = tensor<?x32xf16>
!c = tensor<32x32xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

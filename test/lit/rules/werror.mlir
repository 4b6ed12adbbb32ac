// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 -o %t 2>&1 \
// RUN:   | filecheck %s --check-prefix WARNING
// RUN: diff %s %t
// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 --Werror --verify-diagnostics
// RUN: not kconfig-opt %s --verify-kernel-config --target gfx942 --Werror

// A warning alone leaves the exit status 0 and the output whole.
// WARNING: warning: workgroup_size [512, 1, 1] has 512 threads, but the tile has work for only 256: the rest idle or repeat it [surplus-threads]
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [512, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [512, 1, 1] has 512 threads, but the tile has work for only 256: the rest idle or repeat it [surplus-threads]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

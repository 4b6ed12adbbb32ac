// RUN: kconfig-opt %s --kernel-config --target gfx942 --verify-diagnostics
// RUN: kconfig-opt %s -p 'kernel-config{overwrite=true}' --target gfx942 --Werror | grep -v '^ *//' \
// RUN:   | filecheck %s

// A kept config is verified, and overwriting repairs it.
// CHECK: linalg.matmul {compilation_info = {{.*}} workgroup_size = [{{[0-9]+}}, 1, 1]
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 2, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [64, 2, 1] has 128 threads, but 2x2 subgroups of 64 need 256: rows 32..63 of each 64x128 tile are never written [thread-coverage]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

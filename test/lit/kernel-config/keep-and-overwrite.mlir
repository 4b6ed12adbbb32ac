// Configs that are there are kept, flat or not.
// RUN: kconfig-opt %s --kernel-config --target gfx942 %{cases} | diff - %s
// RUN: kconfig-opt %s -p 'kernel-config{overwrite=true}' --target gfx942 --split-input-file -o %t
// RUN: grep -v '^ *//' %t | filecheck %s

// A config on the op.
// CHECK-LABEL: func.func @on_op(
// CHECK-NEXT: linalg.matmul {compilation_info = #iree_codegen.compilation_info<{{.*}} workgroup_size = [{{[0-9]+}}, 1, 1]
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [128, 2, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @on_op(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A function's translation_info is replaced where it stands.
// CHECK-LABEL: func.func @on_function(
// CHECK-SAME: translation_info = #iree_codegen.translation_info<{{.*}} workgroup_size = [{{[0-9]+}}, 1, 1]
// CHECK-NEXT: linalg.matmul {lowering_config = #iree_gpu.lowering_config<
#lowering = #iree_gpu.lowering_config<{
  mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
  workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>
#translation = #iree_codegen.translation_info<
  pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [128, 2, 1] subgroup_size = 64>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @on_function(%a: !a, %b: !a, %c: !c) -> !c attributes {translation_info = #translation} {
  %0 = linalg.matmul {lowering_config = #lowering} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A schedule gives way to the form that IREE reads.
// CHECK-LABEL: func.func @schedule(
// CHECK-NOT: kconfig.schedule
// CHECK: compilation_info = {{.*}} workgroup_size = [{{[0-9]+}}, 1, 1]
// CHECK-NOT: kconfig.schedule
#schedule = {workgroup_size = [16, 16, 1], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1]}
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @schedule(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-warning @below {{IREE ignores the kconfig.schedule; kernel-config{overwrite=true} replaces it [config-dropped]}}
  %0 = linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

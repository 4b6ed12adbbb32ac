// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 --verify-diagnostics

// One run reports every fault of every kernel.
#config1 = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [256, 256, 0], reduction = [0, 0, 128], subgroup_basis = [[2, 2, 1], [0, 1, 2]],
    paddding = [0, 0, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [1024, 2, 1] subgroup_size = 64>>
!a1 = tensor<512x512xf16>
!c1 = tensor<512x512xf32>
func.func @three_faults(%a: !a1, %b: !a1, %c: !c1) -> !c1 {
  // expected-error @below {{lowering_config has the unknown key paddding, which would have no effect; did you mean padding? [unknown-key]}}
  // expected-error @below {{workgroup_size [1024, 2, 1] has 2048 threads, but the device allows 1024: the kernel cannot launch [thread-limit]}}
  // expected-error @below {{the config needs 131072 bytes of shared memory, but the device has 65536: the kernel cannot launch [shared-memory]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {compilation_info = #config1} ins(%a, %b : !a1, !a1) outs(%c : !c1) -> !c1
  return %0 : !c1
}

#config2 = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a2 = tensor<512x512xf16>
!c2 = tensor<512x512xf32>
func.func @legal(%a: !a2, %b: !a2, %c: !c2) -> !c2 {
  %0 = linalg.matmul {compilation_info = #config2} ins(%a, %b : !a2, !a2) outs(%c : !c2) -> !c2
  return %0 : !c2
}

#config3 = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 4], subgroup = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [512, 1, 1] subgroup_size = 64>>
!a3 = tensor<512x512xf16>
!c3 = tensor<512x512xf32>
func.func @wasteful(%a: !a3, %b: !a3, %c: !c3) -> !c3 {
  // expected-warning @below {{workgroup_size [512, 1, 1] has 512 threads, but the tile has work for only 256: the rest idle or repeat it [surplus-threads]}}
  %0 = linalg.matmul {compilation_info = #config3} ins(%a, %b : !a3, !a3) outs(%c : !c3) -> !c3
  return %0 : !c3
}

#schedule4 = {workgroup_size = [128, 1, 1], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1]}
!a4 = tensor<512x512xf32>
!c4 = tensor<512x512xf32>
func.func @short(%a: !a4, %b: !a4, %c: !c4) -> !c4 {
  // expected-error @below {{workgroup_size [128, 1, 1] has 128 threads, but threads = [16, 16, 1] needs 256: the others' share of each tile is never computed [thread-coverage]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  %0 = linalg.matmul {kconfig.schedule = #schedule4} ins(%a, %b : !a4, !a4) outs(%c : !c4) -> !c4
  return %0 : !c4
}

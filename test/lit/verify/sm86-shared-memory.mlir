// RUN: kconfig-opt %s --verify-kernel-config %{cases}
// RUN: kconfig-opt %s --verify-kernel-config --target rtx3090 %{cases}

// IREE's table gives sm_86 the 166912 bytes of sm_80, but the chips have 101376: (32 + 32) x 396
// f32.
#gpu = #iree_gpu.target<arch = "sm_86", features = "", wgp = <
  compute = fp32|fp16, storage = b32|b16, subgroup = shuffle|arithmetic,
  mma = [<NV_MMA_SYNC_F32_16x8x16_F16>],
  subgroup_size_choices = [32], max_workgroup_sizes = [1024, 1024, 1024],
  max_thread_count_per_workgroup = 1024, max_workgroup_memory_bytes = 166912,
  max_workgroup_counts = [2147483647, 65535, 65535]>>
#target = #hal.executable.target<"cuda", "cuda-nvptx-fb", {iree_codegen.target_info = #gpu}>
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 396], threads = [16, 16, 1],
             vector = [2, 2, 1], staged = [0, 1]}
!a = tensor<512x792xf32>
!b = tensor<792x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c attributes {hal.executable.target = #target} {
  // expected-warning @below {{IREE ignores the kconfig.schedule}}
  %0 = linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// One element more a step.
#gpu = #iree_gpu.target<arch = "sm_86", features = "", wgp = <
  compute = fp32|fp16, storage = b32|b16, subgroup = shuffle|arithmetic,
  mma = [<NV_MMA_SYNC_F32_16x8x16_F16>],
  subgroup_size_choices = [32], max_workgroup_sizes = [1024, 1024, 1024],
  max_thread_count_per_workgroup = 1024, max_workgroup_memory_bytes = 166912,
  max_workgroup_counts = [2147483647, 65535, 65535]>>
#target = #hal.executable.target<"cuda", "cuda-nvptx-fb", {iree_codegen.target_info = #gpu}>
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 397], threads = [16, 16, 1],
             vector = [2, 2, 1], staged = [0, 1]}
!a = tensor<512x794xf32>
!b = tensor<794x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c attributes {hal.executable.target = #target} {
  // expected-error @below {{the config needs 101632 bytes of shared memory, but the device has 101376: the kernel cannot launch [shared-memory]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A config of IREE's that fits its own table.
#gpu = #iree_gpu.target<arch = "sm_86", features = "", wgp = <
  compute = fp32|fp16, storage = b32|b16, subgroup = shuffle|arithmetic,
  mma = [<NV_MMA_SYNC_F32_16x8x16_F16>],
  subgroup_size_choices = [32], max_workgroup_sizes = [1024, 1024, 1024],
  max_thread_count_per_workgroup = 1024, max_workgroup_memory_bytes = 166912,
  max_workgroup_counts = [2147483647, 65535, 65535]>>
#target = #hal.executable.target<"cuda", "cuda-nvptx-fb", {iree_codegen.target_info = #gpu}>
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<NV_MMA_SYNC_F32_16x8x16_F16>, promote_operands = [0, 1],
    workgroup = [128, 128, 0], reduction = [0, 0, 256], subgroup_basis = [[4, 4, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [512, 1, 1] subgroup_size = 32>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c attributes {hal.executable.target = #target} {
  // expected-error @below {{the config needs 131072 bytes of shared memory, but the device has 101376: the kernel cannot launch [shared-memory]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

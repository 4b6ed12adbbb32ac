// RUN: kconfig-opt %s --verify-kernel-config --target mi300x %{cases}

// A chip of the file's architecture.
#gpu = #iree_gpu.target<arch = "gfx942", features = "", wgp = <
  compute = fp32|fp16, storage = b32|b16, subgroup = shuffle|arithmetic,
  mma = [<MFMA_F32_16x16x16_F16>],
  subgroup_size_choices = [64], max_workgroup_sizes = [1024, 1024, 1024],
  max_thread_count_per_workgroup = 1024, max_workgroup_memory_bytes = 65536,
  max_workgroup_counts = [2147483647, 65535, 65535]>>
#target = #hal.executable.target<"rocm", "rocm-hsaco-fb", {iree_codegen.target_info = #gpu}>
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c attributes {hal.executable.target = #target} {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A file for another.
#gpu = #iree_gpu.target<arch = "gfx1100", features = "", wgp = <
  compute = fp32|fp16, storage = b32|b16, subgroup = shuffle|arithmetic,
  mma = [<WMMAR3_F32_16x16x16_F16>],
  subgroup_size_choices = [32, 64], max_workgroup_sizes = [1024, 1024, 1024],
  max_thread_count_per_workgroup = 1024, max_workgroup_memory_bytes = 65536,
  max_workgroup_counts = [2147483647, 65535, 65535]>>
#target = #hal.executable.target<"rocm", "rocm-hsaco-fb", {iree_codegen.target_info = #gpu}>
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [32, 32, 0], reduction = [0, 0, 8], thread = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 32>>
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
// expected-error @below {{the file is for gfx1100, but the target mi300x is gfx942}}
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c attributes {hal.executable.target = #target} {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// A remark says what was not checked.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[32, 32, 8]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<Vectorize> workgroup_size = [32, 8, 1] subgroup_size = 64>>
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-remark @below {{only the launch limits were checked, not tiles, ownership or shared memory: kconfig has no model of the pipeline Vectorize}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// The launch limits still hold.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[32, 32, 8]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<Vectorize> workgroup_size = [64, 32, 1] subgroup_size = 64>>
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [64, 32, 1] has 2048 threads, but the device allows 1024: the kernel cannot launch [thread-limit]}}
  // expected-remark @below {{only the launch limits were checked, not tiles, ownership or shared memory: kconfig has no model of the pipeline Vectorize}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A pipeline that IREE has since removed.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[32, 32, 8]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = LLVMGPUMatmulSimt workgroup_size = [32, 8, 1] subgroup_size = 32>>
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{subgroup_size is 32, but the device's subgroups have 64 threads: lanes and subgroups would be counted wrongly [subgroup-size]}}
  // expected-remark @below {{only the launch limits were checked, not tiles, ownership or shared memory: kconfig has no model of the pipeline MatmulSimt}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Without a size there is nothing to check.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[32, 32, 8]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<Default>>>
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-remark @below {{nothing was checked: the config states no workgroup_size}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A schedule that states only its launch.
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [64, 32, 1] has 2048 threads, but the device allows 1024: the kernel cannot launch [thread-limit]}}
  // expected-remark @below {{only the launch limits were checked, not the grid, tiles, ownership or shared memory: the config states no tile}}
  %0 = linalg.matmul {kconfig.schedule = {workgroup_size = [64, 32, 1]}}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// RUN: kconfig-opt %s --verify-kernel-config --target valhall %{cases}

// At Valhall's limit of 512 threads.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[32, 32, 8]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = SPIRVMatmulPromoteVectorize workgroup_size = [32, 16, 1] subgroup_size = 16>>
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-remark @below {{only the launch limits were checked, not tiles, ownership or shared memory: kconfig has no model of the pipeline SPIRVMatmulPromoteVectorize}}
  // expected-warning @below {{IREE 3.14 no longer reads this spelling: for SPIRVMatmulPromoteVectorize write pipeline = #iree_gpu.spirv_pipeline<MatmulPromoteVectorize> [old-spelling]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Past it.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[32, 32, 8]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = SPIRVMatmulPromoteVectorize workgroup_size = [32, 32, 1] subgroup_size = 16>>
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [32, 32, 1] has 1024 threads, but the device allows 512: the kernel cannot launch [thread-limit]}}
  // expected-remark @below {{only the launch limits were checked, not tiles, ownership or shared memory: kconfig has no model of the pipeline SPIRVMatmulPromoteVectorize}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Today's spelling, with a subgroup size that the device lacks.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[32, 32, 8]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseVectorize> workgroup_size = [32, 8, 1] subgroup_size = 32>>
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{subgroup_size is 32, but the device's subgroups have 16 threads: lanes and subgroups would be counted wrongly [subgroup-size]}}
  // expected-remark @below {{only the launch limits were checked, not tiles, ownership or shared memory: kconfig has no model of the pipeline #iree_gpu.spirv_pipeline<BaseVectorize>}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// RUN: kconfig-opt %s --verify-kernel-config --target valhall %{cases}

// An old spelling is judged in full.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[32, 32], [4, 4], [0, 0, 4]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = SPIRVBaseVectorize workgroup_size = [8, 8, 1]>>
!a = tensor<512x512xf32>
!b = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-warning @below {{IREE no longer reads this spelling: for SPIRVBaseVectorize write pipeline = #iree_gpu.spirv_pipeline<BaseVectorize> (IREE 3.12 and later) [old-spelling]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Mali gains nothing from staging.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[32, 32, 8]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<MatmulPromoteVectorize> workgroup_size = [8, 8, 1], {pipeline_depth = 1, store_stage = 1}>>
!a = tensor<512x512xf32>
!b = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-warning @below {{MatmulPromoteVectorize stages its inputs, but the device's shared memory is ordinary cached RAM: the copies gain nothing [useless-staging]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Past Valhall's limit of 512 threads.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[32, 32], [1, 1], [0, 0, 4]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseVectorize> workgroup_size = [32, 32, 1]>>
!a = tensor<512x512xf32>
!b = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [32, 32, 1] has 1024 threads, but the device allows 512: the kernel cannot launch [thread-limit]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Too much shared memory.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[128, 128, 64]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<MatmulPromoteVectorize> workgroup_size = [16, 16, 1], {pipeline_depth = 1, store_stage = 1}>>
!a = tensor<512x512xf32>
!b = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{the config needs 65536 bytes of shared memory, but the device has 32768: the kernel cannot launch [shared-memory]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A subgroup size that the device lacks.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[32, 32], [4, 4], [0, 0, 4]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseVectorize> workgroup_size = [8, 8, 1] subgroup_size = 32>>
!a = tensor<512x512xf32>
!b = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{subgroup_size is 32, but the device's subgroups have 16 threads: lanes and subgroups would be counted wrongly [subgroup-size]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// The axes are swapped.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[16, 64], [4, 4], [0, 0, 4]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseVectorize> workgroup_size = [4, 16, 1]>>
!a = tensor<512x512xf32>
!b = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-warning @below {{loop 1 has 16 thread tiles, but workgroup_size [4, 16, 1] has 4 threads on x: they take them in turns [extra-trips]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Threads share the reduction.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[32, 32, 4], [4, 4, 2], [0, 0, 2]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseVectorize> workgroup_size = [8, 8, 1]>>
!a = tensor<512x512xf32>
!b = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{the thread tile cuts reduction loop 2, but BaseVectorize never adds up the threads' partial results: each result lacks part of its sum [shared-reduction]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Mali has no cooperative matrices.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[32, 32], [16, 16], [0, 0, 16], [16, 16, 16]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<CooperativeMatrixVectorize> workgroup_size = [32, 2, 1], {pipeline_depth = 1, store_stage = 1}>>
!a = tensor<512x512xf16>
!b = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{the device has no cooperative matrix of [16, 16, 16] for these types; it has none [intrinsic-target]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Part of a subgroup is missing.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[1], [0, 96]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<SubgroupReduce> workgroup_size = [24, 1, 1]>>
!a = tensor<6x384xf32>
!c = tensor<6xf32>
func.func @f(%a: !a) -> !c {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%zero : f32) outs(%empty : !c) -> !c
  // expected-error @below {{workgroup_size [24, 1, 1] has 24 threads, which is no multiple of the subgroup size 16: the last subgroup lacks lanes that its results depend on [whole-subgroups]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.reduce { arith.addf } ins(%a : !a) outs(%c : !c) dimensions = [1]
    {compilation_info = #config}
  return %0 : !c
}

// -----

// The step overhangs the row.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[1], [0, 64]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<SubgroupReduce> workgroup_size = [16, 1, 1]>>
!a = tensor<6x16xf32>
!c = tensor<6xf32>
func.func @f(%a: !a) -> !c {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%zero : f32) outs(%empty : !c) -> !c
  // expected-error @below {{a step of 64 is longer than the row of 16, and IREE then adds up the wrong terms (defect overlong-row-step) [partial-step]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.reduce { arith.addf } ins(%a : !a) outs(%c : !c) dimensions = [1]
    {compilation_info = #config}
  return %0 : !c
}

// -----

// BaseDistribute gives x to the rows, since the columns have one thread tile.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[16, 1], [1, 1]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseDistribute> workgroup_size = [1, 16, 1]>>
!a = tensor<32x32xf32>
func.func @f(%a: !a, %b: !a, %c: !a) -> !a {
  // expected-note @below {{the nearest legal config has workgroup_size = [16, 1, 1]}}
  // expected-error @below {{has 16 threads on y, but no loop is shared along it}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !a) -> !a
  return %0 : !a
}

// -----

// With those threads on x, it is right.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[16, 1], [1, 1]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseDistribute> workgroup_size = [16, 1, 1]>>
!a = tensor<32x32xf32>
func.func @f(%a: !a, %b: !a, %c: !a) -> !a {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !a) -> !a
  return %0 : !a
}

// -----

// Copies of three elements a row.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[4, 4, 3]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<MatmulPromoteVectorize> workgroup_size = [4, 4, 1], {pipeline_depth = 1, store_stage = 1}>>
!a = tensor<12x12xf32>
func.func @f(%a: !a, %b: !a, %c: !a) -> !a {
  // expected-warning @below {{[useless-staging]}}
  // expected-warning @below {{an input's rows are no whole vectors of 128 bits}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !a) -> !a
  return %0 : !a
}

// -----

// Two steps of f16 vectors, onto data.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[1], [0, 32]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<SubgroupReduce> workgroup_size = [16, 1, 1]>>
func.func @f(%a: tensor<4x64xf16>, %b: tensor<64xf16>, %c: tensor<4xf16>) -> tensor<4xf16> {
  // expected-warning @below {{IREE fails to add several steps of f16 vectors onto data}}
  %0 = linalg.matvec {compilation_info = #config}
    ins(%a, %b : tensor<4x64xf16>, tensor<64xf16>) outs(%c : tensor<4xf16>) -> tensor<4xf16>
  return %0 : tensor<4xf16>
}

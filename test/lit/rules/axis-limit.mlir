// RUN: kconfig-opt %s --verify-kernel-config --target sm_80 %{cases}

// NVIDIA allows 64 threads on z.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<NV_MMA_SYNC_F32_16x8x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [2, 1, 64] subgroup_size = 32>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Twice that.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<NV_MMA_SYNC_F32_16x8x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [1, 1, 128] subgroup_size = 32>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [1, 1, 128] has 128 threads on z, but the device allows 64 there: the kernel cannot launch [axis-limit]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [128, 1, 1]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// y is as wide as x.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [32, 32, 0], reduction = [0, 0, 8], thread = [1, 1, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [1, 1024, 1] subgroup_size = 32>>
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// TileAndFuse.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [32, 32, 0], reduction = [0, 0, 8], thread = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [2, 1, 128] subgroup_size = 32>>
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [2, 1, 128] has 128 threads on z, but the device allows 64 there: the kernel cannot launch [axis-limit]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A schedule at the limit.
#schedule = {workgroup_size = [1, 1, 64], tile = [64], threads = [64]}
!v = tensor<4160xf32>
func.func @add(%a: !v, %b: !v) -> !v {
  // expected-warning @below {{IREE ignores the kconfig.schedule}}
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%a : !v) outs(%b : !v) attrs = {kconfig.schedule = #schedule} {
  ^bb0(%x: f32, %y: f32):
    %sum = arith.addf %x, %y : f32
    linalg.yield %sum : f32
  } -> !v
  return %0 : !v
}

// -----

// One thread more.
#schedule = {workgroup_size = [1, 1, 65], tile = [65], threads = [65]}
!v = tensor<4160xf32>
func.func @add(%a: !v, %b: !v) -> !v {
  // expected-error @below {{workgroup_size [1, 1, 65] has 65 threads on z, but the device allows 64 there: the kernel cannot launch [axis-limit]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [65, 1, 1]}}
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%a : !v) outs(%b : !v) attrs = {kconfig.schedule = #schedule} {
  ^bb0(%x: f32, %y: f32):
    %sum = arith.addf %x, %y : f32
    linalg.yield %sum : f32
  } -> !v
  return %0 : !v
}

// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// Exactly half of the tile is padding.
#schedule = {workgroup_size = [256, 1, 1], tile = [256], threads = [256]}
!v = tensor<128xf32>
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

// One element fewer.
#schedule = {workgroup_size = [256, 1, 1], tile = [256], threads = [256]}
!v = tensor<127xf32>
func.func @add(%a: !v, %b: !v) -> !v {
  // expected-warning @below {{tiles of [256] on loops of [127] spend 50% of their work on padding [masked-tile]}}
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

// A tile of one subgroup is as small as is useful.
#schedule = {workgroup_size = [64, 1, 1], tile = [64], threads = [64]}
!v = tensor<3xf32>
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

// Four subgroups of 16 rows, on 32 rows.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 64], subgroup_basis = [[4, 1, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<32x512xf16>
!b = tensor<512x512xf16>
!c = tensor<32x512xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// On 16 rows.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 64], subgroup_basis = [[4, 1, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<16x512xf16>
!b = tensor<512x512xf16>
!c = tensor<16x512xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-warning @below {{tiles of [64, 64, 64] on loops of [16, 512, 512] spend 75% of their work on padding [masked-tile]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// TileAndFuse, padded.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 4], subgroup = [2, 2, 0], padding = [64, 64, 64],
    convert_acc_gemm}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<16x512xf16>
!b = tensor<512x512xf16>
!c = tensor<16x512xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-warning @below {{tiles of [64, 64, 64] on loops of [16, 512, 512] spend 75% of their work on padding [masked-tile]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// Eight columns for each thread, and four in the fill.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [16, 128, 0], reduction = [0, 0, 4], thread = [1, 8, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<16x?xf32>
!b = tensor<?x192xf32>
!c = tensor<16x192xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  // expected-error @below {{the reduction is dynamic and tiles of [16, 128, 0] do not divide the result, so IREE builds it up in global memory; the fill there is laid out unlike `thread` [1, 8, 0], and no barrier follows it: a late fill wipes out sums (defect dynamic-fill-layout) [fill-race]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Four in both.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [8, 128, 0], reduction = [0, 0, 4], thread = [1, 4, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<16x?xf32>
!b = tensor<?x192xf32>
!c = tensor<16x192xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A step on a parallel loop.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [32, 32, 0], reduction = [8, 0, 4], thread = [1, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [512, 1, 1] subgroup_size = 64>>
!a = tensor<32x16xf32>
!b = tensor<16x32xf32>
!c = tensor<32x32xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  // expected-error @below {{`reduction` cuts parallel loop 0 into steps of 8, so IREE fills the whole tile apart from them, and no barrier follows: a late fill wipes out sums (defect stepped-fill) [fill-race]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// Four subgroups and two lanes on the sum.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [32, 0], partial_reduction = [0, 8], thread = [1, 1],
    lane_basis = [[32, 2], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<64x128xf32>
!c = tensor<64xf32>
func.func @f(%a: !a) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  // expected-error @below {{4 subgroups share a reduction, and IREE needs 4 lanes on one reduction loop to add up their results, but the most is 2: only the first subgroup's part reaches the result (defect too-few-merging-lanes) [lost-partial-sums]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.reduce { arith.addf } ins(%a : !a) outs(%c : !c) dimensions = [1]
      {compilation_info = #config}
  return %0 : !c
}

// -----

// Four lanes fetch the four partial sums.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [16, 0], partial_reduction = [0, 16], thread = [1, 1],
    lane_basis = [[16, 4], [0, 1]], subgroup_basis = [[1, 4], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<64x128xf32>
!c = tensor<64xf32>
func.func @f(%a: !a) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.reduce { arith.addf } ins(%a : !a) outs(%c : !c) dimensions = [1]
      {compilation_info = #config}
  return %0 : !c
}

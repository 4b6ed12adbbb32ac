// RUN: kconfig-opt %s --verify-kernel-config --target llvmpipe %{cases}

// Sixteen subgroups of eight lanes.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[1], [0, 256]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<SubgroupReduce> workgroup_size = [128, 1, 1]>>
!a = tensor<6x256xf32>
!c = tensor<6xf32>
func.func @f(%a: !a) -> !c {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%zero : f32) outs(%empty : !c) -> !c
  // expected-error @below {{workgroup_size [128, 1, 1] has 16 subgroups, but IREE merges them in one subgroup of 8 lanes: the others' partial results are lost (defect too-many-subgroups) [subgroup-count]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.reduce { arith.addf } ins(%a : !a) outs(%c : !c) dimensions = [1]
    {compilation_info = #config}
  return %0 : !c
}

// -----

// Eight of them.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[1], [0, 256]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<SubgroupReduce> workgroup_size = [64, 1, 1]>>
!a = tensor<6x256xf32>
!c = tensor<6xf32>
func.func @f(%a: !a) -> !c {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%zero : f32) outs(%empty : !c) -> !c
  %0 = linalg.reduce { arith.addf } ins(%a : !a) outs(%c : !c) dimensions = [1]
    {compilation_info = #config}
  return %0 : !c
}

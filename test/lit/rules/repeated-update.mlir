// RUN: kconfig-opt %s --verify-kernel-config --target llvmpipe %{cases}

// Two loops are shared, and z has none.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[4, 8], [2, 4], [0, 0, 4]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseVectorize> workgroup_size = [2, 2, 2]>>
!a = tensor<12x12xf32>
!b = tensor<12x24xf32>
!c = tensor<12x24xf32>
func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [2, 2, 2] has 2 threads on z, but no loop is shared along it, so all of them update the same results in memory: terms count twice, or are lost (defect idle-axis) [repeated-update]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// The loop of y has one thread tile.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[4, 8], [4, 4], [0, 0, 4]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseVectorize> workgroup_size = [2, 2, 1]>>
!a = tensor<12x12xf32>
!b = tensor<12x24xf32>
!c = tensor<12x24xf32>
func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [2, 2, 1] has 2 threads on y, but no loop is shared along it, so all of them update the same results in memory: terms count twice, or are lost (defect idle-axis) [repeated-update]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Each axis has its loop.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[4, 8], [2, 4], [0, 0, 4]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseVectorize> workgroup_size = [2, 2, 1]>>
!a = tensor<12x12xf32>
!b = tensor<12x24xf32>
!c = tensor<12x24xf32>
func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// In SPIR-V pipelines, the threads of an unused workgroup axis all update the same results.
// Build: iree-compile idle-axis.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=llvmpipe -o out.vmfb
// Expected: the op's results, or a diagnostic.
// Actual: it compiles. On random inputs on llvmpipe: 288 of 288 elements differ from numpy.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[4, 8], [2, 4], [0, 0, 4]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseVectorize> workgroup_size = [2, 2, 2]>>
!a = tensor<12x12xf32>
!b = tensor<12x24xf32>
!c = tensor<12x24xf32>
func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

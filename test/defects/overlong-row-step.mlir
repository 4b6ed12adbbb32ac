// SubgroupReduce adds up the wrong terms where a step is longer than the row.
// Build: iree-compile overlong-row-step.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=llvmpipe -o out.vmfb
// Expected: the op's results, or a diagnostic.
// Actual: it compiles. On random inputs on llvmpipe: 6 of 6 elements differ from numpy.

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
  %0 = linalg.reduce { arith.addf } ins(%a : !a) outs(%c : !c) dimensions = [1]
    {compilation_info = #config}
  return %0 : !c
}

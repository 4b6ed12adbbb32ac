// Where a thread's copy of its initial value needs a buffer, all threads get the same one.
// Build: iree-compile shared-accumulator-copy.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: the op's results, or a diagnostic.
// Actual: it compiles. On random inputs when the generated code is emulated: 784 of 800 elements differ from numpy.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [8, 32, 0], reduction = [0, 0, 4], thread = [1, 4, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<16x16xf32>
!b = tensor<16x50xf32>
!c = tensor<16x50xf32>
func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  %out = tensor.empty() : !c
  %1 = linalg.map { arith.mulf } ins(%0, %0 : !c, !c) outs(%out : !c)
  return %1 : !c
}

// `padding` adds zeros to a reduction that does not ignore them, such as a product.
// Build: iree-compile zero-padded-terms.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: the op's results, or a diagnostic.
// Actual: it compiles. On random inputs when the generated code is emulated: 64 of 64 elements differ from numpy.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    promote_operands = [0], workgroup = [64, 0], reduction = [0, 8], thread = [1, 0],
    padding = [64, 8]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<64x6xf32>
!c = tensor<64xf32>
func.func @f(%a: !a) -> !c {
  %start = arith.constant 1.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.reduce { arith.mulf } ins(%a : !a) outs(%c : !c) dimensions = [1]
      {compilation_info = #config}
  return %0 : !c
}

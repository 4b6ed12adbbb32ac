// With a dynamic reduction and a partial tile, fill and matmul update global memory under different
// thread maps, with no barrier.
// Build: iree-compile dynamic-fill-layout.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Size: 37
// Expected: the op's results, or a diagnostic.
// Actual: it compiles. On random inputs when the generated code is emulated: a race: threads of workgroup 0 use the same global memory with no barrier between.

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
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

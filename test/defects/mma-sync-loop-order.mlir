// `mma.sync` fragments are permuted unless the M loop comes first: `LowerInnerTiled.cpp` ignores
// `permutations`.
// Build: iree-compile mma-sync-loop-order.mlir --iree-hal-target-device=cuda --iree-cuda-target=sm_80 -o out.vmfb
// Expected: the op's results, or a diagnostic.
// Actual: it compiles. On random inputs when the generated code is emulated: 512 of 1024 elements differ from numpy.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<NV_MMA_SYNC_F32_16x8x16_F16>, promote_operands = [0, 1],
    workgroup = [16, 16, 0], reduction = [0, 0, 32], subgroup_basis = [[1, 1, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [32, 1, 1] subgroup_size = 32>>
!a = tensor<32x64xf16>
!b = tensor<64x32xf16>
!c = tensor<32x32xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.contract indexing_maps = [
      affine_map<(n, m, k) -> (m, k)>,
      affine_map<(n, m, k) -> (k, n)>,
      affine_map<(n, m, k) -> (m, n)>]
      {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// VectorDistribute races or fails where `reduction` tiles a parallel loop.
// Build: iree-compile stepped-parallel-loop.mlir --iree-hal-target-device=cuda --iree-cuda-target=sm_80 -o out.vmfb
// Expected: the op's results, or a diagnostic.
// Actual: it compiles. On random inputs when the generated code is emulated: 512 of 512 elements differ from numpy.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [32, 16, 0], reduction = [1, 0, 16], subgroup_basis = [[2, 1, 1], [0, 1, 2]],
    mma_kind = #iree_gpu.mma_layout<NV_MMA_SYNC_F32_16x8x16_F16>, promote_operands = [0, 1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 32>>
func.func @kernel(%in0: tensor<32x32xf16>, %in1: tensor<32x16xf16>) -> (tensor<32x16xf32>) {
  %empty = tensor.empty() : tensor<32x16xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<32x16xf32>) -> tensor<32x16xf32>
  %result = linalg.matmul {compilation_info = #config}
      ins(%in0, %in1 : tensor<32x32xf16>, tensor<32x16xf16>) outs(%init : tensor<32x16xf32>)
      -> tensor<32x16xf32>
  %fused_empty = tensor.empty() : tensor<32x16xf32>
  %fused = linalg.generic {indexing_maps = [affine_map<(a, b) -> (a, b)>,
      affine_map<(a, b) -> (a, b)>], iterator_types = ["parallel", "parallel"]}
      ins(%result : tensor<32x16xf32>) outs(%fused_empty : tensor<32x16xf32>) {
  ^bb0(%x0: f32, %x1: f32):
    %y = arith.mulf %x0, %x0 : f32
    linalg.yield %y : f32
  } -> tensor<32x16xf32>
  return %fused : tensor<32x16xf32>
}

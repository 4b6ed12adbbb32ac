// On CUDA, a masked load of i4 is not legalised.
// Build: iree-compile masked-sub-byte.mlir --iree-hal-target-device=cuda --iree-cuda-target=sm_80 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: failed to legalize operation 'vector.maskedload' that was explicitly marked illegal.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    lane_basis = [[1, 32], [0, 1]], subgroup_basis = [[1, 1], [0, 1]], thread = [0, 4],
    workgroup = [1, 0], reduction = [0, 128]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [32, 1, 1] subgroup_size = 32>>
func.func @kernel(%in0: tensor<8x200xi4>, %in1: tensor<200xf32>) -> tensor<8xf32> {
  %empty = tensor.empty() : tensor<8xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<8xf32>) -> tensor<8xf32>
  %made_empty = tensor.empty() : tensor<8x200xf32>
  %made = linalg.generic {indexing_maps = [affine_map<(a, b) -> (a, b)>,
      affine_map<(a, b) -> (a, b)>], iterator_types = ["parallel", "parallel"]}
      ins(%in0 : tensor<8x200xi4>) outs(%made_empty : tensor<8x200xf32>) {
  ^bb0(%x0: i4, %x1: f32):
    %y = arith.uitofp %x0 : i4 to f32
    linalg.yield %y : f32
  } -> tensor<8x200xf32>
  %result = linalg.matvec {compilation_info = #config}
      ins(%made, %in1 : tensor<8x200xf32>, tensor<200xf32>) outs(%init : tensor<8xf32>)
      -> tensor<8xf32>
  return %result : tensor<8xf32>
}

// VectorDistribute fails on a reduction with a matmul's maps and tiles, but another body.
// Build: iree-compile product-like-reduction.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: 'func.func' op failed to distribute.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    lane_basis = [[4, 4, 4], [0, 1, 2]], subgroup_basis = [[1, 1, 1], [0, 1, 2]],
    thread = [1, 1, 4], workgroup = [8, 8, 0], reduction = [0, 0, 16]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<16x64xf32>, %in1: tensor<16x64xf32>) -> tensor<16x16xf32> {
  %empty = tensor.empty() : tensor<16x16xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<16x16xf32>) -> tensor<16x16xf32>
  %result = linalg.generic {indexing_maps = [affine_map<(k, m, n) -> (m, k)>,
      affine_map<(k, m, n) -> (n, k)>, affine_map<(k, m, n) -> (m, n)>],
      iterator_types = ["reduction", "parallel", "parallel"], compilation_info = #config}
      ins(%in0, %in1 : tensor<16x64xf32>, tensor<16x64xf32>) outs(%init : tensor<16x16xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32):
    %p = arith.subf %x0, %x1 : f32
    %y = arith.addf %x2, %p : f32
    linalg.yield %y : f32
  } -> tensor<16x16xf32>
  return %result : tensor<16x16xf32>
}

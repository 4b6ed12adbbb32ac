// Two products in one op lose a config without `promote_operands`, and a large tile then stalls the
// compiler.
// Build: iree-compile twin-products.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: the compiler is still running after 20 s.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    lane_basis = [[1, 1, 64], [0, 1, 2]], subgroup_basis = [[1, 1, 1], [0, 1, 2]],
    thread = [0, 0, 4], workgroup = [1, 256, 0], partial_reduction = [0, 0, 256]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%x: tensor<2x1024xf32>, %a: tensor<256x1024xf32>, %b: tensor<256x1024xf32>)
    -> (tensor<2x256xf32>, tensor<2x256xf32>) {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<2x256xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<2x256xf32>) -> tensor<2x256xf32>
  %r:2 = linalg.generic {indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
      affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (n, k)>,
      affine_map<(m, n, k) -> (m, n)>, affine_map<(m, n, k) -> (m, n)>],
      iterator_types = ["parallel", "parallel", "reduction"], compilation_info = #config}
      ins(%x, %a, %b : tensor<2x1024xf32>, tensor<256x1024xf32>, tensor<256x1024xf32>)
      outs(%init, %init : tensor<2x256xf32>, tensor<2x256xf32>) {
  ^bb0(%x0: f32, %a0: f32, %b0: f32, %first: f32, %second: f32):
    %p = arith.mulf %x0, %a0 : f32
    %s = arith.addf %first, %p : f32
    %q = arith.mulf %x0, %b0 : f32
    %t = arith.addf %second, %q : f32
    linalg.yield %s, %t : f32, f32
  } -> (tensor<2x256xf32>, tensor<2x256xf32>)
  return %r#0, %r#1 : tensor<2x256xf32>, tensor<2x256xf32>
}

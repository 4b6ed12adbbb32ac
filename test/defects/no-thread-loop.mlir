// TileAndFuse fails on a reduction where no loop has a thread tile.
// Build: iree-compile no-thread-loop.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: 'vector.transfer_write' op write affecting operations on shared resources are restricted to lane or thread distributed contexts.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    reduction = [4]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<256xf32>) -> tensor<f32> {
  %empty = tensor.empty() : tensor<f32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<f32>) -> tensor<f32>
  %result = linalg.generic {indexing_maps = [affine_map<(a) -> (a)>, affine_map<(a) -> ()>],
      iterator_types = ["reduction"], compilation_info = #config} ins(%in0 : tensor<256xf32>)
      outs(%init : tensor<f32>) {
  ^bb0(%x0: f32, %x1: f32):
    %y = arith.addf %x0, %x1 : f32
    linalg.yield %y : f32
  } -> tensor<f32>
  return %result : tensor<f32>
}

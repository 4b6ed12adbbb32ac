// BaseDistribute crashes on a copy of the initial value with thread tiles above 1.
// Build: iree-compile distributed-accumulator-copy.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=llvmpipe -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: the compiler crashed (Segmentation fault).

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[2, 2, 1, 8], [1, 2, 1, 4]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseDistribute> workgroup_size = [2, 1, 1]>>
func.func @kernel(%in0: tensor<2x9x9x8xf32>, %in1: tensor<3x2x8x8xf32>, %init: tensor<2x7x8x8xf32>,
    %other: tensor<2xf32>) -> (tensor<2x7x8x8xf32>) {
  %out = flow.dispatch.region -> (tensor<2x7x8x8xf32>) {
    %result = linalg.generic {indexing_maps = [affine_map<(b, h, w, f, k, x, y) -> (b, h + x, w + y, k)>,
        affine_map<(b, h, w, f, k, x, y) -> (x, y, k, f)>,
        affine_map<(b, h, w, f, k, x, y) -> (b, h, w, f)>],
        iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction", "reduction", "reduction"],
        compilation_info = #config} ins(%in0, %in1 : tensor<2x9x9x8xf32>, tensor<3x2x8x8xf32>)
        outs(%init : tensor<2x7x8x8xf32>) {
    ^bb0(%x0: f32, %x1: f32, %x2: f32):
      %p = arith.mulf %x0, %x1 : f32
      %y = arith.addf %x2, %p : f32
      linalg.yield %y : f32
    } -> tensor<2x7x8x8xf32>
    %fused_empty = tensor.empty() : tensor<2x7x8x8xf32>
    %fused = linalg.generic {indexing_maps = [affine_map<(a, b, c, d) -> (a, b, c, d)>,
        affine_map<(a, b, c, d) -> (a)>, affine_map<(a, b, c, d) -> (a, b, c, d)>],
        iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
        ins(%result, %other : tensor<2x7x8x8xf32>, tensor<2xf32>)
        outs(%fused_empty : tensor<2x7x8x8xf32>) {
    ^bb0(%x0: f32, %x1: f32, %x2: f32):
      %y = arith.addf %x0, %x1 : f32
      linalg.yield %y : f32
    } -> tensor<2x7x8x8xf32>
    flow.return %fused : tensor<2x7x8x8xf32>
  }
  return %out : tensor<2x7x8x8xf32>
}

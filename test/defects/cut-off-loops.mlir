// IREE leaves a thread more than 65,535 iterations, after which Mesa's llvmpipe ends its loops.
// Build: iree-compile cut-off-loops.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=llvmpipe -o out.vmfb
// Run: iree-run-module --module=out.vmfb --device=vulkan --input=8x3000x32xf32=1 --expected_output=8xf32=96000
// Expected: every result is 96000.
// Actual: the results are near 61681.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[8], [1]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseDistribute> workgroup_size = [8, 1, 1]>>
func.func @kernel(%in0: tensor<8x3000x32xf32>) -> tensor<8xf32> {
  %out = flow.dispatch.region -> (tensor<8xf32>) {
    %empty = tensor.empty() : tensor<8xf32>
    %zero = arith.constant 0.0 : f32
    %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<8xf32>) -> tensor<8xf32>
    %result = linalg.generic {indexing_maps = [affine_map<(a, b, c) -> (a, b, c)>,
        affine_map<(a, b, c) -> (a)>], iterator_types = ["parallel", "reduction", "reduction"],
        compilation_info = #config} ins(%in0 : tensor<8x3000x32xf32>) outs(%init : tensor<8xf32>) {
    ^bb0(%x0: f32, %x1: f32):
      %p = math.powf %x0, %x0 : f32
      %q = math.powf %p, %x0 : f32
      %r = math.cos %q : f32
      %s = math.ceil %r : f32
      %y = arith.addf %s, %x1 : f32
      linalg.yield %y : f32
    } -> tensor<8xf32>
    flow.return %result : tensor<8xf32>
  }
  return %out : tensor<8xf32>
}

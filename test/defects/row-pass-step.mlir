// SubgroupReduce fails where a consumer has another step than the reduction.
// Build: iree-compile row-pass-step.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=llvmpipe -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: failed to legalize operation 'arith.constant'.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[1], [0, 32]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<SubgroupReduce> workgroup_size = [8, 1, 1]>>
func.func @kernel(%in0: tensor<8x64xf32>) -> tensor<8x64xf32> {
  %zero = arith.constant 0.0 : f32
  %wide = tensor.empty() : tensor<8x64xf32>
  %narrow = tensor.empty() : tensor<8xf32>
  %init = linalg.fill ins(%zero : f32) outs(%narrow : tensor<8xf32>) -> tensor<8xf32>
  %result.sums = linalg.generic {indexing_maps = [affine_map<(a, b) -> (a, b)>,
      affine_map<(a, b) -> (a)>], iterator_types = ["parallel", "reduction"],
      compilation_info = #config} ins(%in0 : tensor<8x64xf32>) outs(%init : tensor<8xf32>) {
  ^bb0(%x0: f32, %x1: f32):
    %y = arith.addf %x0, %x1 : f32
    linalg.yield %y : f32
  } -> tensor<8xf32>
  %result = linalg.generic {indexing_maps = [affine_map<(a, b) -> (a, b)>,
      affine_map<(a, b) -> (a)>, affine_map<(a, b) -> (a, b)>],
      iterator_types = ["parallel", "parallel"],
      lowering_config = #iree_codegen.lowering_config<tile_sizes = [[], [0, 4]]>}
      ins(%in0, %result.sums : tensor<8x64xf32>, tensor<8xf32>) outs(%wide : tensor<8x64xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32):
    %y = arith.subf %x0, %x1 : f32
    linalg.yield %y : f32
  } -> tensor<8x64xf32>
  return %result : tensor<8x64xf32>
}

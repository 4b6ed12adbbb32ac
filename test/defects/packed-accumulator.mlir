// SubgroupReduce cannot accumulate several steps of f16 vectors into an existing tensor.
// Build: iree-compile packed-accumulator.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=llvmpipe -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: failed to legalize operation 'arith.constant'.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[1], [0, 64]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<SubgroupReduce> workgroup_size = [16, 1, 1]>>
func.func @kernel(%in0: tensor<7x128xf16>, %init: tensor<7xf16>) -> tensor<7xf16> {
  %result = linalg.generic {indexing_maps = [affine_map<(a, b) -> (a, b)>,
      affine_map<(a, b) -> (a)>], iterator_types = ["parallel", "reduction"],
      compilation_info = #config} ins(%in0 : tensor<7x128xf16>) outs(%init : tensor<7xf16>) {
  ^bb0(%x0: f16, %x1: f16):
    %y = arith.maximumf %x0, %x1 : f16
    linalg.yield %y : f16
  } -> tensor<7xf16>
  return %result : tensor<7xf16>
}

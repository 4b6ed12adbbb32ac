// SubgroupReduce with several rows in a tile stalls the compiler.
// Build: iree-compile several-rows.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=llvmpipe -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: the compiler is still running after 20 s.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[2], [0, 32]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<SubgroupReduce> workgroup_size = [8, 1, 1]>>
func.func @kernel(%in0: tensor<8x64xf32>) -> tensor<8xf32> {
  %empty = tensor.empty() : tensor<8xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<8xf32>) -> tensor<8xf32>
  %result = linalg.generic {indexing_maps = [affine_map<(a, b) -> (a, b)>,
      affine_map<(a, b) -> (a)>], iterator_types = ["parallel", "reduction"],
      compilation_info = #config} ins(%in0 : tensor<8x64xf32>) outs(%init : tensor<8xf32>) {
  ^bb0(%x0: f32, %x1: f32):
    %y = arith.addf %x0, %x1 : f32
    linalg.yield %y : f32
  } -> tensor<8xf32>
  return %result : tensor<8xf32>
}

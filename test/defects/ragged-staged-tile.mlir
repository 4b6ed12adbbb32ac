// MatmulPromoteVectorize fails on some tiles that do not divide the loops.
// Build: iree-compile ragged-staged-tile.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=llvmpipe -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: Trying to map to fewer GPU threads than loop iterations but overprovisioning is not yet supported.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[8, 8, 4]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<MatmulPromoteVectorize> workgroup_size = [1, 8, 1],
    {pipeline_depth = 1, store_stage = 1}>>
func.func @kernel(%in0: tensor<7x?xf32>, %in1: tensor<?x32xf32>) -> tensor<7x32xf32> {
  %empty = tensor.empty() : tensor<7x32xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<7x32xf32>) -> tensor<7x32xf32>
  %result = linalg.matmul {compilation_info = #config}
      ins(%in0, %in1 : tensor<7x?xf32>, tensor<?x32xf32>) outs(%init : tensor<7x32xf32>)
      -> tensor<7x32xf32>
  return %result : tensor<7x32xf32>
}

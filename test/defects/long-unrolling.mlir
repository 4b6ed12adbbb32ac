// BaseVectorize unrolls a thread's whole step, and a large one stalls the compiler.
// Build: iree-compile long-unrolling.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=llvmpipe -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: the compiler is still running after 20 s.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[64, 64], [64, 64], [0, 0, 16]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseVectorize> workgroup_size = [1, 1, 1]>>
func.func @kernel(%in0: tensor<64x32xf32>, %in1: tensor<32x64xf32>) -> tensor<64x64xf32> {
  %empty = tensor.empty() : tensor<64x64xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<64x64xf32>) -> tensor<64x64xf32>
  %result = linalg.matmul {compilation_info = #config}
      ins(%in0, %in1 : tensor<64x32xf32>, tensor<32x64xf32>) outs(%init : tensor<64x64xf32>)
      -> tensor<64x64xf32>
  return %result : tensor<64x64xf32>
}

// SPIR-V retypes a buffer as vectors, and rounds an unaligned offset down.
// Build: iree-compile vector-offset.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=llvmpipe -o out.vmfb
// Expected: the op's results, or a diagnostic.
// Actual: it compiles. On random inputs on llvmpipe: 128 of 128 elements differ from numpy.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[1, 16], [1, 2]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseVectorize> workgroup_size = [8, 1, 1]>>
func.func @kernel(%in0: tensor<8x16xf32>, %in1: tensor<16xf32>) -> tensor<8x18xf32> {
  %empty = tensor.empty() : tensor<8x16xf32>
  %result = linalg.generic {indexing_maps = [affine_map<(a, b) -> (a, b)>,
      affine_map<(a, b) -> (b)>, affine_map<(a, b) -> (a, b)>],
      iterator_types = ["parallel", "parallel"], compilation_info = #config}
      ins(%in0, %in1 : tensor<8x16xf32>, tensor<16xf32>) outs(%empty : tensor<8x16xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32):
    %y = arith.addf %x0, %x1 : f32
    linalg.yield %y : f32
  } -> tensor<8x16xf32>
  %rim = arith.constant 1.0 : f32
  %padded = tensor.pad %result low[0, 1] high[0, 1] {
  ^bb0(%i0: index, %i1: index):
    tensor.yield %rim : f32
  } : tensor<8x16xf32> to tensor<8x18xf32>
  return %padded : tensor<8x18xf32>
}

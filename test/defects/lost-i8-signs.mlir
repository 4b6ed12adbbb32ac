// BaseVectorize loses the signs where a thread widens more than four neighbouring i8.
// Build: iree-compile lost-i8-signs.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=llvmpipe -o out.vmfb
// Expected: the op's results, or a diagnostic.
// Actual: it compiles. On random inputs on llvmpipe: 16 of 16 elements differ from numpy.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[8], [1], [0, 8]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseVectorize> workgroup_size = [8, 1, 1]>>
func.func @kernel(%in0: tensor<16x64xi8>, %in1: tensor<64xi8>) -> tensor<16xi32> {
  %empty = tensor.empty() : tensor<16xi32>
  %zero = arith.constant 0 : i32
  %init = linalg.fill ins(%zero : i32) outs(%empty : tensor<16xi32>) -> tensor<16xi32>
  %result = linalg.generic {indexing_maps = [affine_map<(k, m) -> (m, k)>,
      affine_map<(k, m) -> (k)>, affine_map<(k, m) -> (m)>],
      iterator_types = ["reduction", "parallel"], compilation_info = #config}
      ins(%in0, %in1 : tensor<16x64xi8>, tensor<64xi8>) outs(%init : tensor<16xi32>) {
  ^bb0(%x0: i8, %x1: i8, %x2: i32):
    %w0 = arith.extsi %x0 : i8 to i32
    %w1 = arith.extsi %x1 : i8 to i32
    %p = arith.muli %w0, %w1 : i32
    %y = arith.addi %x2, %p : i32
    linalg.yield %y : i32
  } -> tensor<16xi32>
  return %result : tensor<16xi32>
}

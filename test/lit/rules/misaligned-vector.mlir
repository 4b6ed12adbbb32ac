// RUN: kconfig-opt %s --verify-kernel-config --target llvmpipe %{cases}

// Pairs divide rows of 18.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[1, 16], [1, 2]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseVectorize> workgroup_size = [8, 1, 1]>>
!a = tensor<8x16xf32>
!padded = tensor<8x18xf32>
func.func @f(%b: tensor<16xf32>, %padded: !padded) -> !padded {
  %empty = tensor.empty() : !a
  // expected-error @below {{the kernel loads or stores from element 1 of rows of 18, in vectors that divide the rows but not that offset: IREE rounds it down, and shifts the data (defect vector-offset) [misaligned-vector]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.broadcast ins(%b : tensor<16xf32>) outs(%empty : !a) dimensions = [0]
    {compilation_info = #config}
  %1 = tensor.insert_slice %0 into %padded[0, 1] [8, 16] [1, 1] : tensor<8x16xf32> into tensor<8x18xf32>
  return %1 : !padded
}

// -----

// Single elements.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[1, 16], [1, 1]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<BaseVectorize> workgroup_size = [16, 1, 1]>>
!a = tensor<8x16xf32>
!padded = tensor<8x18xf32>
func.func @f(%b: tensor<16xf32>, %padded: !padded) -> !padded {
  %empty = tensor.empty() : !a
  %0 = linalg.broadcast ins(%b : tensor<16xf32>) outs(%empty : !a) dimensions = [0]
    {compilation_info = #config}
  %1 = tensor.insert_slice %0 into %padded[0, 1] [8, 16] [1, 1] : tensor<8x16xf32> into tensor<8x18xf32>
  return %1 : !padded
}

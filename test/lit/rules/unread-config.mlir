// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// On its op.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 4], subgroup = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a) -> !c {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%zero : f32) outs(%empty : !c) -> !c
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// On the function.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 4], subgroup = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
// expected-warning @below {{nothing reads compilation_info on func.func: it must stand on the tensor op that it is for [unread-config]}}
func.func @matmul(%a: !a, %b: !a) -> !c attributes {compilation_info = #config} {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%zero : f32) outs(%empty : !c) -> !c
  %0 = linalg.matmul ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// On no op.
// expected-warning @below {{nothing reads the config in #config: it is on no op [unread-config]}}
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 4], subgroup = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a) -> !c {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%zero : f32) outs(%empty : !c) -> !c
  %0 = linalg.matmul ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Beside a config that replaces it.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 4], subgroup = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
#other = #iree_gpu.lowering_config<{workgroup = [32, 32, 0]}>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a) -> !c {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%zero : f32) outs(%empty : !c) -> !c
  // expected-warning @below {{nothing reads lowering_config on linalg.matmul: IREE replaces it by that of the compilation_info beside it [unread-config]}}
  %0 = linalg.matmul {compilation_info = #config, lowering_config = #other}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// The last piece of each row is cut short.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [8, 32, 0], reduction = [0, 0, 4], thread = [1, 4, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<16x16xf32>
!b = tensor<16x50xf32>
!c = tensor<16x50xf32>
func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{the op accumulates onto data for a consumer, and a piece may be cut short at an edge, so each thread's copy of its piece needs a buffer: IREE gives all threads the same one (defect shared-accumulator-copy) [shared-accumulator]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  %out = tensor.empty() : !c
  %1 = linalg.map { arith.mulf } ins(%0, %0 : !c, !c) outs(%out : !c)
  return %1 : !c
}

// -----

// Two subgroups for one piece.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [32, 32, 0], reduction = [0, 0, 2], subgroup = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [128, 1, 1] subgroup_size = 64>>
!a = tensor<64x64xf16>
!b = tensor<64x64xf16>
!c = tensor<64x64xf32>
func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{the op accumulates onto data for a consumer, and the workgroup has not one subgroup for each piece, so the copy of that data needs a buffer: IREE does not let the threads share it (defect unfused-accumulator-copy) [shared-accumulator]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  %out = tensor.empty() : !c
  %1 = linalg.map { arith.mulf } ins(%0, %0 : !c, !c) outs(%out : !c)
  return %1 : !c
}

// -----

// The initial value is added last.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    convert_acc_gemm, workgroup = [8, 32, 0], reduction = [0, 0, 4], thread = [1, 4, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<16x16xf32>
!b = tensor<16x50xf32>
!c = tensor<16x50xf32>
func.func @f(%a: !a, %b: !b, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  %out = tensor.empty() : !c
  %1 = linalg.map { arith.mulf } ins(%0, %0 : !c, !c) outs(%out : !c)
  return %1 : !c
}

// -----

// A thread with two rows of the image.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 4, 2, 32, 0, 0], reduction = [0, 0, 0, 0, 1, 1], thread = [1, 2, 1, 2, 0, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!image = tensor<2x10x10x32xf32>
!window = tensor<3x3x32xf32>
!c = tensor<2x8x8x32xf32>
func.func @f(%image: !image, %window: !window, %c: !c) -> !c {
  // expected-error @below {{its window is not vectorised}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.depthwise_conv_2d_nhwc_hwc {compilation_info = #config}
      ins(%image, %window : !image, !window) outs(%c : !c) -> !c
  %empty = tensor.empty() : !c
  %1 = linalg.map { arith.mulf } ins(%0, %0 : !c, !c) outs(%empty : !c)
  return %1 : !c
}

// -----

// With one row, and one row of the window in a step, the window is vectorised.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 1, 8, 32, 0, 0], reduction = [0, 0, 0, 0, 1, 3], thread = [1, 1, 2, 2, 0, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!image = tensor<2x10x10x32xf32>
!window = tensor<3x3x32xf32>
!c = tensor<2x8x8x32xf32>
func.func @f(%image: !image, %window: !window, %c: !c) -> !c {
  %0 = linalg.depthwise_conv_2d_nhwc_hwc {compilation_info = #config}
      ins(%image, %window : !image, !window) outs(%c : !c) -> !c
  %empty = tensor.empty() : !c
  %1 = linalg.map { arith.mulf } ins(%0, %0 : !c, !c) outs(%empty : !c)
  return %1 : !c
}

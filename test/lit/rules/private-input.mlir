// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// The padded rows are not promoted.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [16, 16, 0], reduction = [0, 0, 4], thread = [1, 4, 0], padding = [16, 16, 4]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<30x16xf32>
!b = tensor<16x32xf32>
!c = tensor<30x32xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  // expected-error @below {{input 0 is padded but not promoted, so IREE pads it in a private buffer of which each thread fills only a part: the rest is read as junk (defect private-padded-input) [private-input]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Without padding, the threads at the edge do less.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [16, 16, 0], reduction = [0, 0, 4], thread = [1, 4, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<30x16xf32>
!b = tensor<16x32xf32>
!c = tensor<30x32xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A window that is not vectorised reads its padded input in place.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 1, 4, 32, 0, 0], reduction = [0, 0, 0, 0, 3, 3], thread = [1, 1, 2, 1, 0, 0],
    padding = [1, 1, 4, 32, 3, 3]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!image = tensor<2x10x10x40xf32>
!window = tensor<3x3x40xf32>
!c = tensor<2x8x8x40xf32>
func.func @f(%image: !image, %window: !window) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.depthwise_conv_2d_nhwc_hwc {compilation_info = #config}
      ins(%image, %window : !image, !window) outs(%c : !c) -> !c
  return %0 : !c
}

// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// Zeros join a product.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    promote_operands = [0], workgroup = [64, 0], reduction = [0, 8], thread = [1, 0],
    padding = [64, 8]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<64x6xf32>
!c = tensor<64xf32>
func.func @f(%a: !a) -> !c {
  %start = arith.constant 1.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  // expected-error @below {{`padding` lengthens reduction loop 1 from 6 to 8 with zeros, which this op does not ignore: they change its result (defect zero-padded-terms) [padded-terms]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.reduce { arith.mulf } ins(%a : !a) outs(%c : !c) dimensions = [1]
      {compilation_info = #config}
  return %0 : !c
}

// -----

// They leave a sum alone.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    promote_operands = [0], workgroup = [64, 0], reduction = [0, 8], thread = [1, 0],
    padding = [64, 8]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
!a = tensor<64x6xf32>
!c = tensor<64xf32>
func.func @f(%a: !a) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.reduce { arith.addf } ins(%a : !a) outs(%c : !c) dimensions = [1]
      {compilation_info = #config}
  return %0 : !c
}

// RUN: kconfig-opt %s --verify-kernel-config --target llvmpipe %{cases}

// Sixteen floats a thread.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[1], [0, 128]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<SubgroupReduce> workgroup_size = [8, 1, 1]>>
!a = tensor<6x256xf32>
!c = tensor<6xf32>
func.func @f(%a: !a) -> !c {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%zero : f32) outs(%empty : !c) -> !c
  // expected-error @below {{a step of 128 gives each of 8 threads a vector of 16 f32, but SPIR-V has none beyond 4: it cannot be compiled (defect overlong-vector) [vector-width]}}
  // expected-note @below {{the nearest legal config}}
  %0 = linalg.reduce { arith.addf } ins(%a : !a) outs(%c : !c) dimensions = [1]
    {compilation_info = #config}
  return %0 : !c
}

// -----

// Four.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[1], [0, 32]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<SubgroupReduce> workgroup_size = [8, 1, 1]>>
!a = tensor<6x256xf32>
!c = tensor<6xf32>
func.func @f(%a: !a) -> !c {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%zero : f32) outs(%empty : !c) -> !c
  %0 = linalg.reduce { arith.addf } ins(%a : !a) outs(%c : !c) dimensions = [1]
    {compilation_info = #config}
  return %0 : !c
}

// RUN: kconfig-opt %s --flatten-workgroup-size --target gfx942 %{cases} -o %t
// RUN: grep -v '^//' %t | filecheck %s
// Nothing but the sizes changes.
// RUN: sed -E 's/workgroup_size = \[[0-9, ]+\]/workgroup_size = [256, 1, 1]/' %s | diff - %t

// A size on the op.
// CHECK-LABEL: func.func @on_op
// CHECK: workgroup_size = [256, 1, 1] subgroup_size = 64
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @on_op(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #iree_codegen.compilation_info<
      lowering_config = #iree_gpu.lowering_config<{
        mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
        workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
      translation_info = #iree_codegen.translation_info<
        pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [128, 2, 1] subgroup_size = 64>>}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// On all three axes, with the old name of the pipeline.
// CHECK-LABEL: func.func @three_axes
// CHECK: LLVMGPUVectorDistribute workgroup_size = [256, 1, 1] subgroup_size = 64
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @three_axes(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #iree_codegen.compilation_info<
      lowering_config = #iree_gpu.lowering_config<{
        mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
        workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
      translation_info = #iree_codegen.translation_info<
        pipeline = LLVMGPUVectorDistribute workgroup_size = [16, 4, 4] subgroup_size = 64>>}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// On the function.
// CHECK-LABEL: func.func @on_function
// CHECK: workgroup_size = [256, 1, 1] subgroup_size = 64
#lowering = #iree_gpu.lowering_config<{
  mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
  workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @on_function(%a: !a, %b: !a, %c: !c) -> !c attributes {translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [128, 2, 1] subgroup_size = 64>} {
  %0 = linalg.matmul {lowering_config = #lowering} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A schedule numbers its threads by their flat id too.
// CHECK-LABEL: func.func @schedule
// CHECK: workgroup_size = [256, 1, 1], tile = [32, 32, 8], threads = [16, 16, 1]
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @schedule(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {kconfig.schedule = {workgroup_size = [16, 16, 1], tile = [32, 32, 8], threads = [16, 16, 1],
                 vector = [2, 2, 1]}}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

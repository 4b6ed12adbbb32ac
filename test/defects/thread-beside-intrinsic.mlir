// TileAndFuse accepts `thread` beside `mma_kind`, and loses the accumulator's initial value.
// Build: iree-compile thread-beside-intrinsic.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: the op's results, or a diagnostic.
// Actual: it compiles. On random inputs when the generated code is emulated: 1024 of 1024 elements differ from numpy.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [32, 32, 0], reduction = [0, 0, 2], subgroup = [2, 2, 0], thread = [1, 4, 0],
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<32x32xf16>, %in1: tensor<32x32xf16>) -> tensor<32x32xf32> {
  %empty = tensor.empty() : tensor<32x32xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<32x32xf32>) -> tensor<32x32xf32>
  %result = linalg.matmul {compilation_info = #config}
      ins(%in0, %in1 : tensor<32x32xf16>, tensor<32x32xf16>) outs(%init : tensor<32x32xf32>)
      -> tensor<32x32xf32>
  return %result : tensor<32x32xf32>
}

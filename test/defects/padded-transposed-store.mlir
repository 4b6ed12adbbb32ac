// A consumer cannot store a padded intrinsic result along a batch loop.
// Build: iree-compile padded-transposed-store.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: LLVM Translation failed for operation: builtin.unrealized_conversion_cast.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [1, 32, 32, 0], reduction = [0, 0, 0, 2], subgroup = [1, 2, 2, 0],
    padding = [1, 32, 32, 32], mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>,
    promote_operands = [0, 1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<3x30x32xf16>, %in1: tensor<3x32x30xf16>) -> (tensor<30x30x3xf32>) {
  %empty = tensor.empty() : tensor<3x30x30xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<3x30x30xf32>) -> tensor<3x30x30xf32>
  %result = linalg.batch_matmul {compilation_info = #config}
      ins(%in0, %in1 : tensor<3x30x32xf16>, tensor<3x32x30xf16>) outs(%init : tensor<3x30x30xf32>)
      -> tensor<3x30x30xf32>
  %fused_empty = tensor.empty() : tensor<30x30x3xf32>
  %fused = linalg.generic {indexing_maps = [affine_map<(a, b, c) -> (a, b, c)>,
      affine_map<(a, b, c) -> (c, b, a)>], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%result : tensor<3x30x30xf32>) outs(%fused_empty : tensor<30x30x3xf32>) {
  ^bb0(%x0: f32, %x1: f32):
    %y = arith.mulf %x0, %x0 : f32
    linalg.yield %y : f32
  } -> tensor<30x30x3xf32>
  return %fused : tensor<30x30x3xf32>
}

// MatmulPromoteVectorize fails on some tiles whose rows are no whole 128-bit vectors.
// Build: iree-compile narrow-copy-rows.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=llvmpipe -o out.vmfb
// Expected: it compiles, or a diagnostic names the unsupported config.
// Actual: Trying to map to fewer GPU threads than loop iterations but overprovisioning is not yet supported.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[8, 3, 2]]>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.spirv_pipeline<MatmulPromoteVectorize> workgroup_size = [1, 4, 1],
    {pipeline_depth = 1, store_stage = 1}>>
func.func @kernel(%in0: tensor<16x96xf16>, %in1: tensor<96x96xf16>) -> tensor<16x96xf16> {
  %empty = tensor.empty() : tensor<16x96xf16>
  %zero = arith.constant 0.0 : f16
  %init = linalg.fill ins(%zero : f16) outs(%empty : tensor<16x96xf16>) -> tensor<16x96xf16>
  %result = linalg.generic {indexing_maps = [affine_map<(k, m, n) -> (m, k)>,
      affine_map<(k, m, n) -> (k, n)>, affine_map<(k, m, n) -> (m, n)>],
      iterator_types = ["reduction", "parallel", "parallel"], compilation_info = #config}
      ins(%in0, %in1 : tensor<16x96xf16>, tensor<96x96xf16>) outs(%init : tensor<16x96xf16>) {
  ^bb0(%x0: f16, %x1: f16, %x2: f16):
    %p = arith.mulf %x0, %x1 : f16
    %y = arith.addf %x2, %p : f16
    linalg.yield %y : f16
  } -> tensor<16x96xf16>
  return %result : tensor<16x96xf16>
}

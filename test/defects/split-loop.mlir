// Splitting a dynamic loop by its known divisor (`BlockDynamicDimensions.cpp`) drops the op's
// config.
// Build: iree-compile split-loop.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: the dispatch has this config, or a diagnostic says that it was dropped.
// Actual: with --compile-to=executable-configurations, the dispatch has another config.

#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    workgroup = [16, 16, 0], reduction = [0, 0, 4], thread = [1, 4, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>
func.func @kernel(%in0: tensor<?x16xf32>, %in1: tensor<16x32xf32>) -> tensor<?x32xf32> {
  %axis = arith.constant 0 : index
  %dim = tensor.dim %in0, %axis : tensor<?x16xf32>
  %n = util.assume.int %dim<umax = 4096, udiv = 16> : index
  %bounded = flow.tensor.tie_shape %in0 : tensor<?x16xf32>{%n}
  %empty = tensor.empty(%n) : tensor<?x32xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x32xf32>) -> tensor<?x32xf32>
  %result = linalg.matmul {compilation_info = #config}
      ins(%bounded, %in1 : tensor<?x16xf32>, tensor<16x32xf32>) outs(%init : tensor<?x32xf32>)
      -> tensor<?x32xf32>
  return %result : tensor<?x32xf32>
}

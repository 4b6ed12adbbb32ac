// The default config for a 1-D scatter with unique indices makes every thread do each update.
// Build: iree-compile scatter-in-every-thread.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Expected: the op's results.
// Actual: it compiles. On random inputs when the generated code is emulated: a race: threads of workgroup 0 use the same global memory with no barrier between.

func.func @kernel(%updates: tensor<5xf32>, %places: tensor<5xi32>, %sums: tensor<8xf32>)
    -> tensor<8xf32> {
  %result = iree_linalg_ext.scatter dimension_map = [0] unique_indices(true)
      ins(%updates, %places : tensor<5xf32>, tensor<5xi32>) outs(%sums : tensor<8xf32>) {
  ^bb0(%update: f32, %sum: f32):
    %next = arith.addf %update, %sum : f32
    iree_linalg_ext.yield %next : f32
  } -> tensor<8xf32>
  return %result : tensor<8xf32>
}

// The default config for a matmul with a dynamic K and a partial tile races with its fill.
// Build: iree-compile default-fill-layout.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx942 -o out.vmfb
// Size: 37
// Expected: the op's results.
// Actual: it compiles. On random inputs when the generated code is emulated: a race: threads of workgroup 0 use the same global memory with no barrier between.

func.func @kernel(%in0: tensor<16x?xf32>, %in1: tensor<?x192xf32>) -> tensor<16x192xf32> {
  %empty = tensor.empty() : tensor<16x192xf32>
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<16x192xf32>) -> tensor<16x192xf32>
  %result = linalg.matmul ins(%in0, %in1 : tensor<16x?xf32>, tensor<?x192xf32>)
      outs(%init : tensor<16x192xf32>) -> tensor<16x192xf32>
  return %result : tensor<16x192xf32>
}

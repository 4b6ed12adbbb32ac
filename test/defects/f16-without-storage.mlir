// f16 is miscompiled for the default Vulkan target, whose profile has no 16-bit storage.
// Build: iree-compile f16-without-storage.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=vp_android_baseline_2022 -o out.vmfb
// Run: iree-run-module --module=out.vmfb --device=vulkan --input=3x7xf16=1 --input=7x5xf16=2 --expected_output=3x5xf16=14
// Expected: every result is 14, or the type is refused.
// Actual: it compiles without a diagnostic, and the results differ.

func.func @kernel(%in0: tensor<3x7xf16>, %in1: tensor<7x5xf16>) -> tensor<3x5xf16> {
  %empty = tensor.empty() : tensor<3x5xf16>
  %zero = arith.constant 0.0 : f16
  %init = linalg.fill ins(%zero : f16) outs(%empty : tensor<3x5xf16>) -> tensor<3x5xf16>
  %result = linalg.matmul ins(%in0, %in1 : tensor<3x7xf16>, tensor<7x5xf16>)
      outs(%init : tensor<3x5xf16>) -> tensor<3x5xf16>
  return %result : tensor<3x5xf16>
}

// The default Vulkan config for a matvec reads a fused producer's result from shared memory with no
// barrier.
// Build: iree-compile fused-dequantisation.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=llvmpipe -o out.vmfb
// Run: iree-run-module --module=out.vmfb --device=vulkan --input=65x33xi8=3 --input=33xf32=0.5 --input=65xf32=2 --expected_output=33xf32=195
// Expected: every result is 195.
// Actual: alternate groups of 8 results differ. With the producer in a dispatch of its own, all are right.

#all = affine_map<(k, n) -> (k, n)>
!weights = tensor<65x33xf32>
!results = tensor<33xf32>
func.func @kernel(%packed: tensor<65x33xi8>, %scales: !results, %x: tensor<65xf32>) -> !results {
  %room = tensor.empty() : !weights
  %weights = linalg.generic {indexing_maps = [#all, affine_map<(k, n) -> (n)>, #all],
      iterator_types = ["parallel", "parallel"]}
      ins(%packed, %scales : tensor<65x33xi8>, !results) outs(%room : !weights) {
  ^bb0(%byte: i8, %scale: f32, %unused: f32):
    %float = arith.sitofp %byte : i8 to f32
    %weight = arith.mulf %float, %scale : f32
    linalg.yield %weight : f32
  } -> !weights
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !results
  %init = linalg.fill ins(%zero : f32) outs(%empty : !results) -> !results
  %result = linalg.vecmat ins(%x, %weights : tensor<65xf32>, !weights) outs(%init : !results) -> !results
  return %result : !results
}

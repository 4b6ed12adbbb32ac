// The default Vulkan config for a row reduction misplaces the results of a consumer that stores
// rows transposed.
// Build: iree-compile default-row-store.mlir --iree-hal-target-device=vulkan --iree-vulkan-target=llvmpipe -o out.vmfb
// Expected: the op's results.
// Actual: it compiles. On random inputs on llvmpipe: 3840 of 4096 elements differ from numpy.

func.func @kernel(%in0: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %zero = arith.constant 0.0 : f32
  %wide = tensor.empty() : tensor<64x64xf32>
  %narrow = tensor.empty() : tensor<64xf32>
  %init = linalg.fill ins(%zero : f32) outs(%narrow : tensor<64xf32>) -> tensor<64xf32>
  %result.sums = linalg.generic {indexing_maps = [affine_map<(a, b) -> (a, b)>,
      affine_map<(a, b) -> (a)>], iterator_types = ["parallel", "reduction"]}
      ins(%in0 : tensor<64x64xf32>) outs(%init : tensor<64xf32>) {
  ^bb0(%x0: f32, %x1: f32):
    %y = arith.addf %x0, %x1 : f32
    linalg.yield %y : f32
  } -> tensor<64xf32>
  %result = linalg.generic {indexing_maps = [affine_map<(b, a) -> (a, b)>,
      affine_map<(b, a) -> (a)>, affine_map<(b, a) -> (b, a)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%in0, %result.sums : tensor<64x64xf32>, tensor<64xf32>) outs(%wide : tensor<64x64xf32>) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32):
    %y = arith.subf %x0, %x1 : f32
    linalg.yield %y : f32
  } -> tensor<64x64xf32>
  return %result : tensor<64x64xf32>
}

// REQUIRES: iree
// RUN: %{iree-hip}=gfx942 %s --compile-to=executable-configurations -o %t
// RUN: filecheck %s < %t
// RUN: kconfig check %t --Werror

// IREE's own configs for these are right, and draw no diagnostic.

// The bias is computed in registers, so only the inputs take shared memory.
// CHECK: use_igemm_convolution = true
!image = tensor<2x64x66x66xf32>
!filter = tensor<2x128x64x3x3xf32>
!maps = tensor<2x128x64x64xf32>
func.func @grouped(%image: !image, %filter: !filter, %bias: tensor<2x128xf32>) -> !maps {
  %empty = tensor.empty() : !maps
  %start = linalg.broadcast ins(%bias : tensor<2x128xf32>) outs(%empty : !maps) dimensions = [2, 3]
  %0 = linalg.generic {indexing_maps = [
      affine_map<(g, f, h, w, c, x, y) -> (g, c, h + x, w + y)>,
      affine_map<(g, f, h, w, c, x, y) -> (g, f, c, x, y)>,
      affine_map<(g, f, h, w, c, x, y) -> (g, f, h, w)>],
      iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction", "reduction", "reduction"]}
      ins(%image, %filter : !image, !filter) outs(%start : !maps) {
  ^bb0(%pixel: f32, %weight: f32, %sum: f32):
    %term = arith.mulf %pixel, %weight : f32
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  } -> !maps
  return %0 : !maps
}

// One intrinsic serves both products.
// CHECK: promote_operands = [0, 1, 2]
#left = affine_map<(m, n, k) -> (m, k)>
#right = affine_map<(m, n, k) -> (n, k)>
#result = affine_map<(m, n, k) -> (m, n)>
!in = tensor<128x128xf16>
!out = tensor<128x128xf32>
func.func @twins(%x: !in, %gate: !in, %up: !in) -> (!out, !out) {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !out
  %start = linalg.fill ins(%zero : f32) outs(%empty : !out) -> !out
  %0:2 = linalg.generic {indexing_maps = [#left, #right, #right, #result, #result],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%x, %gate, %up : !in, !in, !in) outs(%start, %start : !out, !out) {
  ^bb0(%a: f16, %b: f16, %c: f16, %first: f32, %second: f32):
    %wide_a = arith.extf %a : f16 to f32
    %wide_b = arith.extf %b : f16 to f32
    %wide_c = arith.extf %c : f16 to f32
    %ab = arith.mulf %wide_a, %wide_b : f32
    %ac = arith.mulf %wide_a, %wide_c : f32
    %next_first = arith.addf %first, %ab : f32
    %next_second = arith.addf %second, %ac : f32
    linalg.yield %next_first, %next_second : f32, f32
  } -> (!out, !out)
  return %0#0, %0#1 : !out, !out
}

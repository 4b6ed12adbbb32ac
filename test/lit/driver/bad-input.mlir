// Each of these gets one error, at its position.
// RUN: kconfig-opt %s --kernel-config --target gfx942 %{cases}

// A bracket that is never closed.
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul ins(%a, %b : !a, !a outs(%c : !c) -> !c
  return %0 : !c
// expected-error @below {{expected ')', but found '}'}}
}

// -----

// A function that is never closed.
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
// expected-error @below {{this '{' is never closed}}
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c

// -----

// No MLIR at all.
// expected-error @below {{expected an operation, but found 'import'}}
import torch

// -----

// An undefined value.
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{use of undefined value %w}}
  %0 = linalg.matmul ins(%a, %w : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// An undefined alias.
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{undefined alias #config; an alias must be defined before its use}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A value used with another type than it has.
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{%c is used as tensor<512x512xf16>, but it is tensor<512x512xf32>}}
  %0 = linalg.matmul ins(%a, %c : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Operands that disagree on K.
!a = tensor<64x32xf32>
!b = tensor<48x64xf32>
!c = tensor<64x64xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{linalg.matmul runs loop 2 over dimension 1 of operand 0, of size 32, and over dimension 0 of operand 1, of size 48}}
  %0 = linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// An operand of another rank than its map.
!v = tensor<64x64xf32>
func.func @add(%a: !v, %b: !v) -> !v {
  // expected-error @below {{linalg.generic operand 0 has rank 2, but its map is for rank 1}}
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%a : !v) outs(%b : !v) {
  ^bb0(%x: f32, %y: f32):
    %sum = arith.addf %x, %y : f32
    linalg.yield %sum : f32
  } -> !v
  return %0 : !v
}

// -----

// An image too small for its window.
!a = tensor<2x33x34x64xf16>
!b = tensor<3x3x64x64xf16>
!c = tensor<2x32x32x64xf32>
func.func @conv(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-error @below {{linalg.conv_2d_nhwc_hwcf reaches elements 0..33 in dimension 1 of operand 0, of size 33}}
  %0 = linalg.conv_2d_nhwc_hwcf ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

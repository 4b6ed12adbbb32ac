// RUN: kconfig-opt %s --kernel-config --target gfx942 %{cases} -o %t.mlir
// RUN: grep -v '^ *//' %t.mlir | filecheck %s

// 256 chunks of 4096 rows leave no tile more than 16 of them.
// CHECK-LABEL: func.func @many_chunks(
// CHECK: workgroup = [{{1|2|4|8|16}}, {{[0-9]+}}, 0]
!a = tensor<4096x512xf16>
!b = tensor<512x4096xf16>
!c = tensor<4096x4096xf32>
func.func @many_chunks(%a: !a, %b: !b, %c: !c) -> !c {
  %0 = linalg.matmul {kconfig.chunks = 256} ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// 64 chunks that are multiples of 48 rows: the tile must divide 48.
// CHECK-LABEL: func.func @constraint(
// CHECK: workgroup = [{{16|48}}, {{[0-9]+}}, 0]
!a = tensor<3072x512xf16>
!b = tensor<512x4096xf16>
!c = tensor<3072x4096xf32>
func.func @constraint(%a: !a, %b: !b, %c: !c) -> !c {
  %0 = linalg.matmul {kconfig.split_constraint = [48, 1], kconfig.chunks = 64}
      ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Cut on both loops into 16 x 16 chunks of 32x32.
// CHECK-LABEL: func.func @two_d(
// CHECK: workgroup = [{{16|32}}, {{16|32}}, 0]
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @two_d(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {kconfig.split_constraint = [32, 32], kconfig.chunks = 256,
      kconfig.split_mode = "2d"}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// No tile mends a constraint that does not divide its loop.
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{no config meets the op's split: the split constraint on loop 0 is 96, which does not divide its 512 elements; with the tile, chunks would be multiples of 96 [split-constraint]}}
  %0 = linalg.matmul {kconfig.split_constraint = [96, 1]}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// RUN: kconfig-opt %s --kernel-config --target gfx942 %{cases} -o %t.mlir
// RUN: grep -v '^ *//' %t.mlir | filecheck %s

// Threads.
// CHECK-LABEL: func.func @threads(
// CHECK: workgroup_size = [64, 1, 1]
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @threads(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {kconfig.pin = {threads = 64}} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// An intrinsic, in any letter case.
// CHECK-LABEL: func.func @intrinsic(
// CHECK: mma_kind = #iree_gpu.mma_layout<MFMA_F32_32x32x8_F16>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @intrinsic(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {kconfig.pin = {intrinsic = "mfma_f32_32x32x8_f16"}}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// No intrinsic.
// CHECK-LABEL: func.func @none(
// CHECK-NOT: mma_kind
// CHECK: workgroup_size = [{{[0-9]+}}, 1, 1]
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @none(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {kconfig.pin = {intrinsic = "none"}}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// One tile size, with the others searched.
// CHECK-LABEL: func.func @tile(
// CHECK: workgroup = [16, {{[0-9]+}}, 0]
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @tile(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {kconfig.pin = {tile = [16, 0, 0]}}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A size that is no power of two.
// CHECK-LABEL: func.func @odd_tile(
// CHECK: workgroup = [{{[0-9]+}}, 96, 0]
!a = tensor<512x512xf16>
!b = tensor<512x384xf16>
!c = tensor<512x384xf32>
func.func @odd_tile(%a: !a, %b: !b, %c: !c) -> !c {
  %0 = linalg.matmul {kconfig.pin = {tile = [0, 96, 0]}}
      ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

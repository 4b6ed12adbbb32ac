// RUN: kconfig-opt %s --kernel-config --target gfx942 %{cases} -o %t.mlir
// RUN: grep -v '^ *//' %t.mlir | filecheck %s
// A second run changes nothing.
// RUN: kconfig-opt %t.mlir --kernel-config --target gfx942 %{cases} | diff - %t.mlir

// A matmul on buffers.
// CHECK-LABEL: func.func @matmul(
// CHECK-NEXT: linalg.matmul {compilation_info = {{.*}}mma_kind{{.*}} workgroup_size = [{{[0-9]+}}, 1, 1]
!a = memref<512x512xf16>
!c = memref<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) {
  linalg.matmul ins(%a, %b : !a, !a) outs(%c : !c)
  return
}

// -----

// A convolution.
// CHECK-LABEL: func.func @conv(
// CHECK-NEXT: linalg.conv_2d_nhwc_hwcf {compilation_info = {{.*}}mma_kind{{.*}} workgroup_size = [{{[0-9]+}}, 1, 1]
!a = memref<2x34x34x64xf16>
!b = memref<3x3x64x64xf16>
!c = memref<2x32x32x64xf32>
func.func @conv(%a: !a, %b: !b, %c: !c) {
  linalg.conv_2d_nhwc_hwcf ins(%a, %b : !a, !b) outs(%c : !c)
  return
}

// -----

// A dynamic size, a strided layout, and a fill that runs in the same kernel.
// CHECK-LABEL: func.func @strided(
// CHECK: linalg.fill ins(
// CHECK-NEXT: linalg.matmul {compilation_info = {{.*}} workgroup_size = [{{[0-9]+}}, 1, 1]
!a = memref<?x512xf32, strided<[1024, 1], offset: ?>>
!b = memref<512x512xf32>
!c = memref<?x512xf32>
func.func @strided(%a: !a, %b: !b, %c: !c) {
  %zero = arith.constant 0.0 : f32
  linalg.fill ins(%zero : f32) outs(%c : !c)
  linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c)
  return
}

// RUN: kconfig-opt %s --kernel-config --target webgpu %{cases} -o %t.mlir
// RUN: grep -v '^ *//' %t.mlir | filecheck %s
// A second run changes nothing.
// RUN: kconfig-opt %t.mlir --kernel-config --target webgpu %{cases} | diff - %t.mlir

// Every kind of kernel gets a flat schedule.
// CHECK-LABEL: func.func @matmul(
// CHECK: kconfig.schedule = {workgroup_size = [{{[0-9]+}}, 1, 1]
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// CHECK-LABEL: func.func @conv(
// CHECK: kconfig.schedule = {workgroup_size = [{{[0-9]+}}, 1, 1]
!a = tensor<2x34x34x64xf32>
!b = tensor<3x3x64x64xf32>
!c = tensor<2x32x32x64xf32>
func.func @conv(%a: !a, %b: !b, %c: !c) -> !c {
  %0 = linalg.conv_2d_nhwc_hwcf ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// CHECK-LABEL: func.func @attention(
// CHECK: kconfig.schedule = {workgroup_size = [{{[0-9]+}}, 1, 1]
!q = tensor<8x1024x64xf32>
func.func @attention(%q: !q, %k: !q, %v: !q, %out: !q) -> !q {
  %scale = arith.constant 0.125 : f32
  %0 = iree_linalg_ext.attention <indexing_maps = [
      affine_map<(b, m, k1, k2, n) -> (b, m, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, n)>,
      affine_map<(b, m, k1, k2, n) -> ()>,
      affine_map<(b, m, k1, k2, n) -> (b, m, n)>]>
      ins(%q, %k, %v, %scale : !q, !q, !q, f32) outs(%out : !q) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> !q
  return %0 : !q
}

// -----

// CHECK-LABEL: func.func @row_sum(
// CHECK: kconfig.schedule = {workgroup_size = [{{[0-9]+}}, 1, 1]
!rows = tensor<1024x4096xf32>
!sums = tensor<1024xf32>
func.func @row_sum(%a: !rows, %c: !sums) -> !sums {
  %0 = linalg.reduce { arith.addf } ins(%a : !rows) outs(%c : !sums) dimensions = [1]
  return %0 : !sums
}

// -----

// Softmax too, since no compiler takes it apart here.
// CHECK-LABEL: func.func @softmax(
// CHECK: kconfig.schedule = {workgroup_size = [{{[0-9]+}}, 1, 1]
!t = tensor<512x1024xf32>
func.func @softmax(%a: !t, %out: !t) -> !t {
  %0 = linalg.softmax dimension(1) ins(%a : !t) outs(%out : !t) -> !t
  return %0 : !t
}

// -----

// 2^17 workgroups are more than the 65535 of one axis, so the grid is folded onto y.
// CHECK-LABEL: func.func @folded(
// CHECK: kconfig.schedule = {workgroup_size = [{{[0-9]+}}, 1, 1]{{.*}} fold = [{{[0-9]+}}, {{[2-9]}}]
!v = tensor<33554432xf32>
func.func @folded(%a: !v, %b: !v) -> !v {
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%a : !v) outs(%b : !v) attrs = {kconfig.pin = {tile = [256]}} {
  ^bb0(%x: f32, %y: f32):
    %sum = arith.addf %x, %y : f32
    linalg.yield %sum : f32
  } -> !v
  return %0 : !v
}

// -----

// A dynamic size may need all of each axis.
// CHECK-LABEL: func.func @dynamic(
// CHECK: kconfig.schedule = {workgroup_size = [{{[0-9]+}}, 1, 1]{{.*}} fold = [65535, 65535]
!v = tensor<?xf32>
func.func @dynamic(%a: !v, %b: !v) -> !v {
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

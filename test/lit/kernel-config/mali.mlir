// RUN: kconfig-opt %s --kernel-config --target mali --Werror -o %t.mlir
// RUN: grep -v '^ *//' %t.mlir | filecheck %s

// Staging gains nothing on Mali.
// CHECK-LABEL: func.func @matmul(
// CHECK-NOT: staged
// CHECK: kconfig.schedule = {workgroup_size = [{{[0-9]+}}, 1, 1]
// CHECK-NOT: staged
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

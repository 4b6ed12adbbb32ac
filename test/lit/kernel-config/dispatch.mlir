// RUN: kconfig-opt %s --kernel-config --target gfx942 --Werror -o %t.mlir
// RUN: grep -v '^//' %t.mlir | filecheck %s
// RUN: kconfig-opt %t.mlir --kernel-config --target gfx942 --Werror | diff - %t.mlir

// IREE allows one compilation_info in a dispatch, but each of these ops needs a config. So the
// launch goes on the function.
// CHECK-LABEL: func.func @normalize(
// CHECK-NEXT: translation_info = {{.*}}<VectorDistribute> workgroup_size = [{{[0-9]+}}, 1, 1] subgroup_size = 64
// CHECK-NOT: compilation_info
// CHECK: %sums = linalg.generic
// CHECK: lowering_config = #iree_gpu.lowering_config<{{.*}} partial_reduction = [0,
// CHECK-NOT: compilation_info
// CHECK: %0 = linalg.generic
// CHECK: lowering_config = #iree_gpu.lowering_config<{{.*}} serial = [0,
// CHECK-NOT: compilation_info
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
!rows = tensor<1024x4096xf32>
!sums = tensor<1024xf32>
func.func @normalize(%a: !rows, %zeros: !sums, %out: !rows) -> !rows
    attributes {hal.executable.target = #hal.executable.target<"rocm", "rocm-hsaco-fb">} {
  %sums = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%a : !rows) outs(%zeros : !sums) {
  ^bb0(%x: f32, %sum: f32):
    %next = arith.addf %x, %sum : f32
    linalg.yield %next : f32
  } -> !sums
  %0 = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%a, %sums : !rows, !sums) outs(%out : !rows) {
  ^bb0(%x: f32, %sum: f32, %unused: f32):
    %share = arith.divf %x, %sum : f32
    linalg.yield %share : f32
  } -> !rows
  return %0 : !rows
}

// REQUIRES: iree
// RUN: %{iree-hip}=gfx942 %s --compile-to=executable-sources -o %t.sources.mlir
// RUN: kconfig-opt %t.sources.mlir --kernel-config --Werror -o %t.mlir
// RUN: filecheck %s < %t.mlir
// RUN: iree-compile %t.mlir --compile-from=executable-sources -o %t.vmfb

// The dispatch that IREE forms of a reduction and its row consumer, on the file's own target.
// CHECK: func.func @normalize_dispatch{{.*}}translation_info = {{.*}} workgroup_size = [{{[0-9]+}}, 1, 1]
// CHECK: linalg.generic {{.*}} lowering_config = {{.*}} partial_reduction = [0,
// CHECK: linalg.generic {{.*}} lowering_config = {{.*}} serial = [0,
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
!rows = tensor<1024x4096xf32>
!sums = tensor<1024xf32>
func.func @normalize(%a: !rows, %zeros: !sums, %out: !rows) -> !rows {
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

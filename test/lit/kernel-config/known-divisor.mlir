// REQUIRES: iree
// RUN: %{iree-cuda}=sm_80 %s --compile-to=executable-sources -o %t.sources
// RUN: kconfig-opt --kernel-config %t.sources -o %t.same 2>&1 | filecheck %s --check-prefix=EARLY
// RUN: diff %t.sources %t.same
// RUN: %{iree-cuda}=sm_80 %s --compile-to=executable-configurations -o %t.later
// RUN: kconfig-opt -p 'kernel-config{overwrite=true}' --Werror %t.later | filecheck %s

// IREE splits the rows by 8. A config from before that would leave a pipeline without tiles.
// EARLY: remark: linalg.generic is left to the compiler: IREE splits a dynamic loop by its known divisor, and so drops a lowering_config; configure the output of `iree-compile --compile-to=executable-configurations` with overwrite=true instead
// CHECK: lowering_config = {{.*}}partial_reduction = [0, 0, 128]
// CHECK: lowering_config = {{.*}}serial = [0, 0, 128]
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
!rows = tensor<?x128xf32>
!sums = tensor<?xf32>
func.func @shares(%given: !rows, %count: index) -> !rows {
  %n = util.assume.int %count<umax = 4096, udiv = 8> : index
  %x = flow.tensor.tie_shape %given : !rows{%n}
  %zero = arith.constant 0.0 : f32
  %narrow = tensor.empty(%n) : !sums
  %start = linalg.fill ins(%zero : f32) outs(%narrow : !sums) -> !sums
  %sums = linalg.reduce { arith.addf } ins(%x : !rows) outs(%start : !sums) dimensions = [1]
  %wide = tensor.empty(%n) : !rows
  %0 = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x, %sums : !rows, !sums) outs(%wide : !rows) {
  ^bb0(%term: f32, %sum: f32, %unused: f32):
    %share = arith.divf %term, %sum : f32
    linalg.yield %share : f32
  } -> !rows
  return %0 : !rows
}

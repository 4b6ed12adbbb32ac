// RUN: kconfig-opt %s --kernel-config --target gfx942 %{cases} -o %t.mlir
// RUN: grep -v '^ *//' %t.mlir | filecheck %s
// A second run changes nothing.
// RUN: kconfig-opt %t.mlir --kernel-config --target gfx942 %{cases} | diff - %t.mlir

// Older releases keep the op's own entries in its attribute dictionary, so both configs go there.
// CHECK-LABEL: func.func @attention(
// CHECK-NEXT: arith.constant
// CHECK-NEXT: iree_linalg_ext.attention {indexing_maps = [
// CHECK-DAG: decomposition_config = {qk_attrs = {lowering_config = {{.*}}mma_kind{{.*}}, pv_attrs = {lowering_config = {{.*}}mma_kind
// CHECK-DAG: compilation_info = {{.*}}<VectorDistribute> workgroup_size = [{{[0-9]+}}, 1, 1]
!q = tensor<8x1024x64xf16>
func.func @attention(%q: !q, %k: !q, %v: !q, %out: !q) -> !q {
  %scale = arith.constant 0.125 : f16
  %0 = iree_linalg_ext.attention {indexing_maps = [
      affine_map<(b, m, k1, k2, n) -> (b, m, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, n)>,
      affine_map<(b, m, k1, k2, n) -> ()>,
      affine_map<(b, m, k1, k2, n) -> (b, m, n)>]}
      ins(%q, %k, %v, %scale : !q, !q, !q, f16) outs(%out : !q) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> !q
  return %0 : !q
}

// -----

// An entry that is already in decomposition_config stays.
// CHECK-LABEL: func.func @base_two(
// CHECK: decomposition_config = {use_exp2 = true, qk_attrs = {lowering_config
!q = tensor<8x1024x64xf16>
func.func @base_two(%q: !q, %k: !q, %v: !q, %out: !q) -> !q {
  %scale = arith.constant 0.125 : f16
  %0 = iree_linalg_ext.attention {indexing_maps = [
      affine_map<(b, m, k1, k2, n) -> (b, m, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, n)>,
      affine_map<(b, m, k1, k2, n) -> ()>,
      affine_map<(b, m, k1, k2, n) -> (b, m, n)>],
      decomposition_config = {use_exp2 = true}}
      ins(%q, %k, %v, %scale : !q, !q, !q, f16) outs(%out : !q) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> !q
  return %0 : !q
}

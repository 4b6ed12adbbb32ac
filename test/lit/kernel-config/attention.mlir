// RUN: kconfig-opt %s --kernel-config --target gfx942 --Werror -o %t.mlir
// RUN: grep -v '^//' %t.mlir | filecheck %s
// RUN: kconfig-opt %t.mlir --kernel-config --target gfx942 --Werror | diff - %t.mlir
// RUN: %if iree %{ %{iree-hip}=gfx942 %t.mlir -o %t.vmfb %}

// CHECK-LABEL: func.func @masked(
// CHECK: decomposition_config = {qk_attrs = {lowering_config = {{.*}}mma_kind{{.*}}, pv_attrs = {lowering_config = {{.*}}mma_kind
// CHECK-SAME: > {compilation_info = {{.*}}<VectorDistribute> workgroup_size = [{{[0-9]+}}, 1, 1]
func.func @masked(
    %q: tensor<8x1024x64xf16>,
    %k: tensor<8x1024x64xf16>,
    %v: tensor<8x1024x64xf16>,
    %mask: tensor<8x1024x1024xi1>,
    %out: tensor<8x1024x64xf16>) -> tensor<8x1024x64xf16> {
  %scale = arith.constant 0.125 : f16
  %0 = iree_linalg_ext.attention <indexing_maps = [
      affine_map<(b, m, k1, k2, n) -> (b, m, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, n)>,
      affine_map<(b, m, k1, k2, n) -> ()>,
      affine_map<(b, m, k1, k2, n) -> (b, m, k2)>,
      affine_map<(b, m, k1, k2, n) -> (b, m, n)>]>
      ins(%q, %k, %v, %scale, %mask : tensor<8x1024x64xf16>, tensor<8x1024x64xf16>, tensor<8x1024x64xf16>, f16, tensor<8x1024x1024xi1>)
      outs(%out : tensor<8x1024x64xf16>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<8x1024x64xf16>
  return %0 : tensor<8x1024x64xf16>
}

// CHECK-LABEL: func.func @online(
// CHECK: decomposition_config = {qk_attrs = {lowering_config = {{.*}}mma_kind{{.*}}, pv_attrs = {lowering_config = {{.*}}mma_kind
// CHECK-SAME: > {compilation_info = {{.*}}<VectorDistribute> workgroup_size = [{{[0-9]+}}, 1, 1]
!q = tensor<8x1024x64xf16>
!acc = tensor<8x1024x64xf32>
!row = tensor<8x1024xf32>
func.func @online(%q: !q, %k: !q, %v: !q, %acc: !acc, %max: !row, %sum: !row) -> (!acc, !row, !row) {
  %scale = arith.constant 0.125 : f16
  %0:3 = iree_linalg_ext.online_attention <indexing_maps = [
      affine_map<(b, m, k1, k2, n) -> (b, m, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, n)>,
      affine_map<(b, m, k1, k2, n) -> ()>,
      affine_map<(b, m, k1, k2, n) -> (b, m, n)>,
      affine_map<(b, m, k1, k2, n) -> (b, m)>,
      affine_map<(b, m, k1, k2, n) -> (b, m)>]>
      ins(%q, %k, %v, %scale : !q, !q, !q, f16) outs(%acc, %max, %sum : !acc, !row, !row) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> !acc, !row, !row
  return %0#0, %0#1, %0#2 : !acc, !row, !row
}

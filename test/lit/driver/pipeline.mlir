// Passes run in the order given, whether as flags or in -p.
// RUN: kconfig-opt %s --target gfx942 -p 'kernel-config{flat=false},flatten-workgroup-size' \
// RUN:   | grep -v '^//' | filecheck %s --check-prefix FLAT
// RUN: kconfig-opt %s --target gfx942 --flatten-workgroup-size -p 'kernel-config{flat=false}' \
// RUN:   | grep -v '^//' | filecheck %s --check-prefix SPLIT

// A pass may name its own target.
// RUN: kconfig-opt %s -p 'kernel-config{target="apple/m1-gpu"}' \
// RUN:   | grep -v '^//' | filecheck %s --check-prefix APPLE

// FLAT: workgroup_size = [256, 1, 1] subgroup_size = 64
// SPLIT: workgroup_size = [64, 4, 1] subgroup_size = 64
// APPLE: kconfig.schedule = {workgroup_size = [256, 1, 1]
!q = tensor<8x1024x64xf16>
func.func @attention(%q: !q, %k: !q, %v: !q, %out: !q) -> !q {
  %scale = arith.constant 0.125 : f16
  %0 = iree_linalg_ext.attention <indexing_maps = [
      affine_map<(b, m, k1, k2, n) -> (b, m, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, n)>,
      affine_map<(b, m, k1, k2, n) -> ()>,
      affine_map<(b, m, k1, k2, n) -> (b, m, n)>]>
      {kconfig.pin = {threads = 256, tile = [1, 64, 0, 0, 64]}}
      ins(%q, %k, %v, %scale : !q, !q, !q, f16) outs(%out : !q) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> !q
  return %0 : !q
}

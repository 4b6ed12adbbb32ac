// RUN: kconfig-opt %s --kernel-config --target sm_80 --Werror -o %t.flat.mlir
// RUN: grep -v '^//' %t.flat.mlir | filecheck %s --check-prefixes CHECK,FLAT
// RUN: kconfig-opt %s -p 'kernel-config{flat=false}' --target sm_80 --Werror -o %t.split.mlir
// RUN: grep -v '^//' %t.split.mlir | filecheck %s --check-prefixes CHECK,SPLIT

// IREE builds both forms, and with these sizes in place of its own.
// RUN: %if iree %{ %{iree-cuda}=sm_80 %t.flat.mlir -o %t.vmfb \
// RUN:   --dump-compilation-phases-to=%t.flat --mlir-print-local-scope %}
// RUN: %if iree %{ cat %t.flat/*.executable-configurations.mlir \
// RUN:   | filecheck %s --check-prefix IREE-FLAT %}
// RUN: %if iree %{ %{iree-cuda}=sm_80 %t.split.mlir -o %t.vmfb \
// RUN:   --dump-compilation-phases-to=%t.split --mlir-print-local-scope %}
// RUN: %if iree %{ cat %t.split/*.executable-configurations.mlir \
// RUN:   | filecheck %s --check-prefix IREE-SPLIT %}

// 2x2 subgroups of 32.
// CHECK-LABEL: func.func @matmul(
// FLAT: workgroup_size = [128, 1, 1]
// SPLIT: workgroup_size = [64, 2, 1]
// IREE-FLAT: func.func @matmul_dispatch{{.*}} workgroup_size = [128, 1, 1]
// IREE-SPLIT: func.func @matmul_dispatch{{.*}} workgroup_size = [64, 2, 1]
func.func @matmul(
    %a: tensor<512x512xf16>,
    %b: tensor<512x512xf16>,
    %c: tensor<512x512xf32>) -> tensor<512x512xf32> {
  %0 = linalg.matmul {kconfig.pin = {threads = 128, intrinsic = "NV_MMA_SYNC_F32_16x8x16_F16", tile = [32, 16, 0]}}
      ins(%a, %b : tensor<512x512xf16>, tensor<512x512xf16>)
      outs(%c : tensor<512x512xf32>) -> tensor<512x512xf32>
  return %0 : tensor<512x512xf32>
}

// The same for a convolution.
// CHECK-LABEL: func.func @conv(
// FLAT: workgroup_size = [128, 1, 1]
// SPLIT: workgroup_size = [64, 2, 1]
// IREE-FLAT: func.func @conv_dispatch{{.*}} workgroup_size = [128, 1, 1]
// IREE-SPLIT: func.func @conv_dispatch{{.*}} workgroup_size = [64, 2, 1]
func.func @conv(
    %a: tensor<2x34x34x64xf16>,
    %b: tensor<3x3x64x64xf16>,
    %c: tensor<2x32x32x64xf32>) -> tensor<2x32x32x64xf32> {
  %0 = linalg.conv_2d_nhwc_hwcf {kconfig.pin = {threads = 128, tile = [1, 1, 32, 16, 0, 0, 0]}}
      ins(%a, %b : tensor<2x34x34x64xf16>, tensor<3x3x64x64xf16>)
      outs(%c : tensor<2x32x32x64xf32>) -> tensor<2x32x32x64xf32>
  return %0 : tensor<2x32x32x64xf32>
}

// Attention's subgroups all lie along its queries.
// CHECK-LABEL: func.func @attention(
// FLAT: workgroup_size = [128, 1, 1]
// SPLIT: workgroup_size = [32, 4, 1]
// IREE-FLAT: func.func @attention_dispatch{{.*}} workgroup_size = [128, 1, 1]
// IREE-SPLIT: func.func @attention_dispatch{{.*}} workgroup_size = [32, 4, 1]
func.func @attention(
    %q: tensor<8x1024x64xf16>,
    %k: tensor<8x1024x64xf16>,
    %v: tensor<8x1024x64xf16>,
    %out: tensor<8x1024x64xf16>) -> tensor<8x1024x64xf16> {
  %scale = arith.constant 0.125 : f16
  %0 = iree_linalg_ext.attention <indexing_maps = [
      affine_map<(b, m, k1, k2, n) -> (b, m, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, n)>,
      affine_map<(b, m, k1, k2, n) -> ()>,
      affine_map<(b, m, k1, k2, n) -> (b, m, n)>]>
      {kconfig.pin = {threads = 128, tile = [1, 64, 0, 0, 64]}}
      ins(%q, %k, %v, %scale : tensor<8x1024x64xf16>, tensor<8x1024x64xf16>, tensor<8x1024x64xf16>, f16)
      outs(%out : tensor<8x1024x64xf16>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<8x1024x64xf16>
  return %0 : tensor<8x1024x64xf16>
}

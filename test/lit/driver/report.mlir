// RUN: kconfig-opt %s --kernel-config --target mi300x --report %t.json -o %t.mlir
// RUN: grep -E '^ {2,6}"' %t.json | filecheck %s
// RUN: tr -d ' \n' < %t.json | filecheck %s --check-prefix LISTS

// CHECK: "target": {
// CHECK-NEXT: "name": "mi300x",
// CHECK-NEXT: "arch": "gfx942",
// CHECK: "kernels": [

// CHECK: "op": "linalg.fill",
// CHECK: "status": "fused"
// CHECK: "function": "searched",
// CHECK-NEXT: "op": "linalg.matmul",
// CHECK-NEXT: "line": 25,
// CHECK-NEXT: "kind": "contraction",
// CHECK-NEXT: "status": "configured",
func.func @searched(
    %a: tensor<512x512xf16>,
    %b: tensor<512x512xf16>,
    %c: tensor<512x512xf32>) -> tensor<512x512xf32> {
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill
      ins(%zero : f32)
      outs(%c : tensor<512x512xf32>) -> tensor<512x512xf32>
  %0 = linalg.matmul
      ins(%a, %b : tensor<512x512xf16>, tensor<512x512xf16>)
      outs(%init : tensor<512x512xf32>) -> tensor<512x512xf32>
  return %0 : tensor<512x512xf32>
}

// Rows of 64 and 128 f16, each padded by 8 bytes: 64 x 136 + 64 x 264.
// CHECK: "function": "tuned",
// CHECK: "status": "kept",
// CHECK: "strategy": "VectorDistribute",
// CHECK: "intrinsic": "MFMA_F32_16x16x16_F16",
// CHECK-NEXT: "shared_bytes": 25600,
// LISTS: "workgroup_size":[128,2,1],"subgroup_size":64,"workgroup_count":[32,1,1]
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [128, 2, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @tuned(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// CHECK: "function": "softmax",
// CHECK: "status": "skipped",
// CHECK-NEXT: "reason": "IREE takes it apart first, and drops any config on it"
!t = tensor<512x1024xf32>
func.func @softmax(%a: !t, %out: !t) -> !t {
  %0 = linalg.softmax dimension(1) ins(%a : !t) outs(%out : !t) -> !t
  return %0 : !t
}

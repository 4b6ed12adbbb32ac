// RUN: kconfig-opt %s --kernel-config --target vulkan-core --verify-diagnostics

// No schedule helps an op with more buffers than the device binds.
#id = affine_map<(i) -> (i)>
!v = tensor<4096xf32>
func.func @sum(%a: !v, %b: !v, %c: !v, %d: !v) -> !v {
  %empty = tensor.empty() : !v
  // expected-error @below {{no config found that fits vulkan-core: the kernel binds 5 buffers, but the device allows 4: split the op, or pack operands into one tensor [buffer-limit]}}
  %0 = linalg.generic {
      indexing_maps = [#id, #id, #id, #id, #id], iterator_types = ["parallel"]}
      ins(%a, %b, %c, %d : !v, !v, !v, !v) outs(%empty : !v) {
  ^bb0(%x0: f32, %x1: f32, %x2: f32, %x3: f32, %unused: f32):
    %s1 = arith.addf %x0, %x1 : f32
    %s2 = arith.addf %s1, %x2 : f32
    %s3 = arith.addf %s2, %x3 : f32
    linalg.yield %s3 : f32
  } -> !v
  return %0 : !v
}

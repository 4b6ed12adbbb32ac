// RUN: kconfig-opt %s --verify-kernel-config --target apple/m1-gpu --split-input-file --Werror \
// RUN:   | filecheck %s
// RUN: kconfig-opt %s --verify-kernel-config --target apple/m1-gpu-restricted %{cases}

// The M1 runs 512 threads under Metal, but WebGPU allows 256 on the same chip.
// CHECK: workgroup_size = [32, 16, 1]
#schedule = {workgroup_size = [32, 16, 1], tile = [32, 64, 8], threads = [16, 32, 1],
             vector = [2, 2, 1]}
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{workgroup_size [32, 16, 1] has 512 threads, but the device allows 256: the kernel cannot launch [thread-limit]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Both run 256.
// CHECK: workgroup_size = [16, 16, 1]
#schedule = {workgroup_size = [16, 16, 1], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1]}
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

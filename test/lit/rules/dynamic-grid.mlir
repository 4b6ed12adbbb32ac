// RUN: kconfig-opt %s --verify-kernel-config --target webgpu %{cases}

// A fold at the limits.
#schedule = {workgroup_size = [256, 1, 1], tile = [16, 16, 8], threads = [16, 16, 1], fold = [65535, 65535]}
!m = memref<?x?xf32>
func.func @f(%a: !m, %b: !m, %c: !m) {
  linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !m, !m) outs(%c : !m)
  return
}

// -----

// One more on y.
#schedule = {workgroup_size = [256, 1, 1], tile = [16, 16, 8], threads = [16, 16, 1], fold = [65535, 65536]}
!m = memref<?x?xf32>
func.func @f(%a: !m, %b: !m, %c: !m) {
  // expected-warning @below {{the sizes are dynamic, and no `fold` keeps the grid within the device's 65535 workgroups on y: large inputs cannot launch [dynamic-grid]}}
  linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !m, !m) outs(%c : !m)
  return
}

// -----

// No fold.
#schedule = {workgroup_size = [256, 1, 1], tile = [16, 16, 8], threads = [16, 16, 1]}
!m = memref<?x?xf32>
func.func @f(%a: !m, %b: !m, %c: !m) {
  // expected-warning @below {{the sizes are dynamic, and no `fold` keeps the grid within the device's 65535 workgroups on x: large inputs cannot launch [dynamic-grid]}}
  linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !m, !m) outs(%c : !m)
  return
}

// RUN: kconfig-opt %s --verify-kernel-config --target webgpu %{cases}

// WebGPU allows 65535 workgroups on an axis.
#schedule = {workgroup_size = [64, 1, 1], tile = [64], threads = [64]}
!v = tensor<4194240xf32>
func.func @add(%a: !v, %b: !v) -> !v {
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%a : !v) outs(%b : !v) attrs = {kconfig.schedule = #schedule} {
  ^bb0(%x: f32, %y: f32):
    %sum = arith.addf %x, %y : f32
    linalg.yield %sum : f32
  } -> !v
  return %0 : !v
}

// -----

// One element more takes one workgroup more.
#schedule = {workgroup_size = [64, 1, 1], tile = [64], threads = [64]}
!v = tensor<4194241xf32>
func.func @add(%a: !v, %b: !v) -> !v {
  // expected-error @below {{the grid has 65536 workgroups on x, but the device allows 65535: the kernel cannot launch [grid-limit]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%a : !v) outs(%b : !v) attrs = {kconfig.schedule = #schedule} {
  ^bb0(%x: f32, %y: f32):
    %sum = arith.addf %x, %y : f32
    linalg.yield %sum : f32
  } -> !v
  return %0 : !v
}

// -----

// Folded onto y, they fit.
#schedule = {workgroup_size = [64, 1, 1], tile = [64], threads = [64], fold = [32768, 2]}
!v = tensor<4194241xf32>
func.func @add(%a: !v, %b: !v) -> !v {
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%a : !v) outs(%b : !v) attrs = {kconfig.schedule = #schedule} {
  ^bb0(%x: f32, %y: f32):
    %sum = arith.addf %x, %y : f32
    linalg.yield %sum : f32
  } -> !v
  return %0 : !v
}

// -----

// A fold can overfill y.
#schedule = {workgroup_size = [64, 1, 1], tile = [64], threads = [64], fold = [1, 65536]}
!v = tensor<4194304xf32>
func.func @add(%a: !v, %b: !v) -> !v {
  // expected-error @below {{the grid has 65536 workgroups on y, but the device allows 65535: the kernel cannot launch [grid-limit]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%a : !v) outs(%b : !v) attrs = {kconfig.schedule = #schedule} {
  ^bb0(%x: f32, %y: f32):
    %sum = arith.addf %x, %y : f32
    linalg.yield %sum : f32
  } -> !v
  return %0 : !v
}

// -----

// What it leaves over goes to z.
#schedule = {workgroup_size = [64, 1, 1], tile = [64], threads = [64], fold = [1, 1]}
!v = tensor<4194304xf32>
func.func @add(%a: !v, %b: !v) -> !v {
  // expected-error @below {{the grid has 65536 workgroups on z, but the device allows 65535: the kernel cannot launch [grid-limit]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%a : !v) outs(%b : !v) attrs = {kconfig.schedule = #schedule} {
  ^bb0(%x: f32, %y: f32):
    %sum = arith.addf %x, %y : f32
    linalg.yield %sum : f32
  } -> !v
  return %0 : !v
}

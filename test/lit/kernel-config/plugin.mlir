// RUN: xdsl-opt %s -p 'kernel-config{target=gfx942}' | filecheck %s --check-prefix FLAT
// RUN: xdsl-opt %s -p 'kernel-config{target=gfx942 flat=false}' | filecheck %s --check-prefix SPLIT
// RUN: xdsl-opt %s -p 'kernel-config{target=metal},verify-kernel-config{target=metal}' \
// RUN:   | filecheck %s --check-prefix METAL
// RUN: not xdsl-opt %s -p 'kernel-config{target=metal},verify-kernel-config{target="webgpu-compatibility"}' \
// RUN:   2>&1 | filecheck %s --check-prefix REFUSED

// FLAT: compilation_info = {{.*}} workgroup_size = [256, 1, 1] subgroup_size = 64
// SPLIT: compilation_info = {{.*}} workgroup_size = [128, 2, 1] subgroup_size = 64
// METAL: kconfig.schedule = {workgroup_size = [256 : i64, 1 : i64, 1 : i64]
// REFUSED: error: workgroup_size [256, 1, 1] has 256 threads, but the device allows 128: the kernel cannot launch [thread-limit]
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {kconfig.pin = {threads = 256, tile = [32, 32, 0]}}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

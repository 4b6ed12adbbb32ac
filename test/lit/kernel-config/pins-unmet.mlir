// A pin that cannot be met names the rule in its way.
// RUN: kconfig-opt %s --kernel-config --target gfx942 %{cases}

// More threads than the device has.
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{no config meets the op's pins: workgroup_size [2048, 1, 1] has 2048 threads, but the device allows 1024: the kernel cannot launch [thread-limit]}}
  %0 = linalg.matmul {kconfig.pin = {threads = 2048}} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Another device's intrinsic.
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{no config meets the op's pins: WMMAR3_F32_16x16x16_F16 does not exist on the device: it cannot be compiled; gfx942 has MFMA_F32_16x16x16_F16 and MFMA_F32_32x32x8_F16 for these types [intrinsic-target]}}
  %0 = linalg.matmul {kconfig.pin = {intrinsic = "WMMAR3_F32_16x16x16_F16"}}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// An intrinsic for other types.
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{no config meets the op's pins: MFMA_F32_16x16x16_F16 computes f16 x f16 -> f32, but the op is f32 x f32 -> f32: it cannot be compiled; gfx942 has MFMA_F32_16x16x4_F32 for these types [intrinsic-type]}}
  %0 = linalg.matmul {kconfig.pin = {intrinsic = "MFMA_F32_16x16x16_F16"}}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A name that no intrinsic has.
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{no config meets the op's pins: MFMA_F32_16x16x17_F16 does not exist on the device: it cannot be compiled; gfx942 has MFMA_F32_16x16x16_F16 and MFMA_F32_32x32x8_F16 for these types [intrinsic-target]}}
  %0 = linalg.matmul {kconfig.pin = {intrinsic = "MFMA_F32_16x16x17_F16"}}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Tiles that shared memory cannot hold.
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{no config meets the op's pins: the config needs 262144 bytes of shared memory, but the device has 65536: the kernel cannot launch [shared-memory]}}
  %0 = linalg.matmul {kconfig.pin = {intrinsic = "MFMA_F32_16x16x16_F16", tile = [256, 256, 256]}}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A part of a subgroup under an intrinsic.
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{no config meets the op's pins: workgroup_size [96, 1, 1] has 96 threads, which is no multiple of the subgroup size 64: the last subgroup lacks lanes that its results depend on [whole-subgroups]}}
  %0 = linalg.matmul {kconfig.pin = {threads = 96, intrinsic = "MFMA_F32_16x16x16_F16"}}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A list of the wrong length.
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{kconfig.pin's tile [64, 64] has 2 sizes, but the op has 3 loops: sizes may land on the wrong loops [list-length]}}
  %0 = linalg.matmul {kconfig.pin = {tile = [64, 64]}} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

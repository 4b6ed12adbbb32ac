// RUN: kconfig-opt %s --verify-kernel-config --target sm_80 %{cases}

// No config, and N comes before M.
!a = tensor<64x64xf16>
!b = tensor<64x64xf16>
!c = tensor<64x64xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  // expected-error @below {{the op has no config, and IREE's own config for it is wrong; give it one with --kernel-config (defect default-loop-order) [unsafe-default]}}
  %0 = linalg.contract indexing_maps = [
      affine_map<(n, m, k) -> (m, k)>,
      affine_map<(n, m, k) -> (k, n)>,
      affine_map<(n, m, k) -> (m, n)>]
       ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// M comes first.
!a = tensor<64x64xf16>
!b = tensor<64x64xf16>
!c = tensor<64x64xf32>
func.func @f(%a: !a, %b: !b) -> !c {
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty() : !c
  %c = linalg.fill ins(%start : f32) outs(%empty : !c) -> !c
  %0 = linalg.contract indexing_maps = [
      affine_map<(m, n, k) -> (m, k)>,
      affine_map<(m, n, k) -> (k, n)>,
      affine_map<(m, n, k) -> (m, n)>]
       ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

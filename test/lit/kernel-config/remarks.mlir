// Each op here is left as it is, with a remark that says why.
// RUN: kconfig-opt %s --kernel-config --target gfx942 %{cases} | diff - %s

// Softmax.
!t = tensor<512x1024xf32>
func.func @softmax(%a: !t, %out: !t) -> !t {
  // expected-remark @below {{linalg.softmax is left to the compiler: IREE takes it apart first, and drops any config on it}}
  %0 = linalg.softmax dimension(1) ins(%a : !t) outs(%out : !t) -> !t
  return %0 : !t
}

// -----

// A fill on its own.
!t = tensor<512x1024xf32>
func.func @fill(%value: f32, %out: !t) -> !t {
  // expected-remark @below {{linalg.fill is left to the compiler: IREE fills a buffer without launching a kernel}}
  %0 = linalg.fill ins(%value : f32) outs(%out : !t) -> !t
  return %0 : !t
}

// -----

// An empty loop.
!a = tensor<0x512xf16>
!b = tensor<512x512xf16>
!c = tensor<0x512xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  // expected-remark @below {{linalg.matmul is left to the compiler: one of its loops is empty, so there is nothing to tile}}
  %0 = linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A type without a model.
!a = tensor<512x512xcomplex<f32>>
!c = tensor<512x512xcomplex<f32>>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-remark @below {{linalg.matmul is left to the compiler: kconfig has no model of the type complex<f32>}}
  %0 = linalg.matmul ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// An op that someone has tiled by hand.
!m = memref<64x64xf32>
func.func @tiled(%a: !m, %b: !m, %c: !m) {
  scf.forall (%i) in (1) {
    // expected-remark @below {{linalg.matmul is left to the compiler: it is already tiled, inside scf.forall}}
    linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m)
  }
  return
}

// -----

// A reduction whose consumers IREE has yet to fuse.
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
!rows = tensor<1024x4096xf32>
!sums = tensor<1024xf32>
func.func @normalize(%a: !rows, %zeros: !sums, %out: !rows) -> !rows {
  // expected-remark @below {{linalg.generic is left to the compiler: IREE has yet to fuse its consumers, which need configs too; configure the output of `iree-compile --compile-to=executable-sources`}}
  %sums = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%a : !rows) outs(%zeros : !sums) {
  ^bb0(%x: f32, %sum: f32):
    %next = arith.addf %x, %sum : f32
    linalg.yield %next : f32
  } -> !sums
  %0 = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%a, %sums : !rows, !sums) outs(%out : !rows) {
  ^bb0(%x: f32, %sum: f32, %unused: f32):
    %share = arith.divf %x, %sum : f32
    linalg.yield %share : f32
  } -> !rows
  // expected-remark @below {{linalg.add is left to the compiler: IREE has yet to fuse it with its neighbours; configure the output of `iree-compile --compile-to=executable-sources`}}
  %1 = linalg.add ins(%0, %a : !rows, !rows) outs(%out : !rows) -> !rows
  return %1 : !rows
}

// RUN: kconfig-opt %s --kernel-config --target gfx1100 -o %t.once
// RUN: grep -v '^//' %t.once | filecheck %s
// RUN: kconfig-opt %t.once --kernel-config --target gfx1100 | diff - %t.once

// A new search, in a process that hashes strings differently, finds the same configs.
// RUN: env PYTHONHASHSEED=7 kconfig-opt %t.once -p 'kernel-config{overwrite=true}' --target gfx1100 \
// RUN:   | diff - %t.once

// Without the added attributes the output is the input, odd spacing and comments included.
// RUN: sed -E '/^[/]/! s/ [{]compilation_info = .*>[}]//' %t.once | diff - %s

// CHECK-COUNT-3: compilation_info =
func.func @matmul(
    %a: tensor<?x77xf16>,
    %b: tensor<77x1000xf16>,
    %c: tensor<?x1000xf32>) -> tensor<?x1000xf32> {
  %0   =  linalg.matmul
      ins(%a, %b : tensor<?x77xf16>, tensor<77x1000xf16>)
      outs(%c : tensor<?x1000xf32>) -> tensor<?x1000xf32>

	// The result.
  return %0 : tensor<?x1000xf32>
}

func.func @conv(
    %a: tensor<2x34x34x64xf16>,
    %b: tensor<3x3x64x64xf16>,
    %c: tensor<2x32x32x64xf32>) -> tensor<2x32x32x64xf32> {
  %0 = linalg.conv_2d_nhwc_hwcf
      ins(%a, %b : tensor<2x34x34x64xf16>, tensor<3x3x64x64xf16>)
      outs(%c : tensor<2x32x32x64xf32>) -> tensor<2x32x32x64xf32>
  return %0 : tensor<2x32x32x64xf32>
}

func.func @row_sum(%a: tensor<1024x4096xf32>, %c: tensor<1024xf32>) -> tensor<1024xf32> {
  %0 = linalg.reduce { arith.addf }
      ins(%a : tensor<1024x4096xf32>)
      outs(%c : tensor<1024xf32>) dimensions = [1]
  return %0 : tensor<1024xf32>
}

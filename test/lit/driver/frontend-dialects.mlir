// A file that is not in linalg yet is told how to get there.
// RUN: kconfig-opt %s --kernel-config --target gfx942 %{cases}

// torch.
func.func @main(%a: !torch.vtensor<[8,8],f32>) -> !torch.vtensor<[8,8],f32> {
  // expected-error @below {{torch.aten.mm is in the torch dialect, but kconfig configures linalg: lower the file with `iree-compile --compile-to=input`, or torch-mlir's linalg-on-tensors output}}
  %0 = torch.aten.mm %a, %a
      : !torch.vtensor<[8,8],f32>, !torch.vtensor<[8,8],f32> -> !torch.vtensor<[8,8],f32>
  return %0 : !torch.vtensor<[8,8],f32>
}

// -----

// ONNX, as its own dialect.
func.func @main(%a: tensor<8x8xf32>) -> tensor<8x8xf32> {
  // expected-error @below {{onnx.MatMul is in the onnx dialect, but kconfig configures linalg: lower the file with `iree-import-onnx` on the model and then `iree-compile --compile-to=input`}}
  %0 = "onnx.MatMul"(%a, %a) : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
  return %0 : tensor<8x8xf32>
}

// -----

// ONNX, as iree-import-onnx writes it.
func.func @main(%a: !torch.vtensor<[8,8],f32>) -> !torch.vtensor<[8,8],f32> {
  // expected-error @below {{torch.operator is in the torch dialect, but kconfig configures linalg: lower the file with `iree-compile --compile-to=input`, or torch-mlir's linalg-on-tensors output}}
  %0 = torch.operator "onnx.MatMul"(%a, %a)
      : (!torch.vtensor<[8,8],f32>, !torch.vtensor<[8,8],f32>) -> !torch.vtensor<[8,8],f32>
  return %0 : !torch.vtensor<[8,8],f32>
}

// -----

// StableHLO.
func.func @main(%a: tensor<8x8xf32>) -> tensor<8x8xf32> {
  // expected-error @below {{stablehlo.dot_general is in the stablehlo dialect, but kconfig configures linalg: lower the file with `iree-compile --compile-to=input`}}
  %0 = stablehlo.dot_general %a, %a, contracting_dims = [1] x [0]
      : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
  return %0 : tensor<8x8xf32>
}

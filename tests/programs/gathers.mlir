func.func @f(%t0: tensor<64xf32>, %t1: tensor<64xf32>, %t2: tensor<64xf32>, %t3: tensor<64xf32>, %t4: tensor<64xf32>, %t5: tensor<64xf32>, %t6: tensor<64xf32>, %t7: tensor<64xf32>, %t8: tensor<64xf32>, %o: tensor<64xf32>) -> tensor<64xf32> {
 %r = linalg.generic {indexing_maps=[affine_map<(i)->(i)>], iterator_types=["parallel"]} outs(%o : tensor<64xf32>) {
 ^bb0(%y: f32):
 %i = linalg.index 0 : index
 %v0 = tensor.extract %t0[%i] : tensor<64xf32>
 %s0 = arith.addf %v0, %v0 : f32
 %v1 = tensor.extract %t1[%i] : tensor<64xf32>
 %s1 = arith.addf %v1, %s0 : f32
 %v2 = tensor.extract %t2[%i] : tensor<64xf32>
 %s2 = arith.addf %v2, %s1 : f32
 %v3 = tensor.extract %t3[%i] : tensor<64xf32>
 %s3 = arith.addf %v3, %s2 : f32
 %v4 = tensor.extract %t4[%i] : tensor<64xf32>
 %s4 = arith.addf %v4, %s3 : f32
 %v5 = tensor.extract %t5[%i] : tensor<64xf32>
 %s5 = arith.addf %v5, %s4 : f32
 %v6 = tensor.extract %t6[%i] : tensor<64xf32>
 %s6 = arith.addf %v6, %s5 : f32
 %v7 = tensor.extract %t7[%i] : tensor<64xf32>
 %s7 = arith.addf %v7, %s6 : f32
 %v8 = tensor.extract %t8[%i] : tensor<64xf32>
 %s8 = arith.addf %v8, %s7 : f32
 linalg.yield %s8 : f32
 } -> tensor<64xf32>
 return %r : tensor<64xf32>
}

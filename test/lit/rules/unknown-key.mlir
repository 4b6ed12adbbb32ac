// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// A key with a dot belongs to another dialect.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]],
    tuner.trial = 7}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// In lowering_config.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, workgroup = [64, 128, 0],
    reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]], promote_operand = [0, 1]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{lowering_config has the unknown key promote_operand, which would have no effect; did you mean promote_operands? [unknown-key]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// In the pipeline options, spelt right.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 4], subgroup = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64,
    {gpu_pipeline_options = #iree_gpu.pipeline_options<prefetch_num_stages = 2>}>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// And wrong.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 64, 0], reduction = [0, 0, 4], subgroup = [2, 2, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64,
    {gpu_pipeline_options = #iree_gpu.pipeline_options<prefetch_stages = 2>}>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{pipeline_options has the unknown key prefetch_stages, which would have no effect; did you mean prefetch_num_stages? [unknown-key]}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A misspelt pipeline.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribution> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf16>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{there is no pipeline VectorDistribution; did you mean #iree_gpu.pipeline<VectorDistribute>? [unknown-key]}}
  // expected-note @below {{the nearest legal config is}}
  %0 = linalg.matmul {compilation_info = #config} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// In one of attention's products.
#qk = #iree_gpu.lowering_config<{
  mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16, col_major = true>,
  promote_operands = [0, 1], subgroup_basis = [[1, 4, 1, 1, 1], [0, 1, 2, 3]]}>
#pv = #iree_gpu.lowering_config<{
  mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16, col_major = true>,
  subgroup_basis = [[1, 4, 1, 1, 1], [0, 1, 3, 4]], promoted_operands = [1]}>
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    promote_operands = [0, 1, 2], workgroup = [1, 64, 0, 0, 64], reduction = [0, 0, 0, 64, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!q = tensor<8x1024x64xf16>
func.func @attention(%q: !q, %k: !q, %v: !q, %out: !q) -> !q {
  %scale = arith.constant 0.125 : f16
  // expected-error @below {{lowering_config has the unknown key promoted_operands, which would have no effect; did you mean promote_operands? [unknown-key]}}
  %0 = iree_linalg_ext.attention <indexing_maps = [
      affine_map<(b, m, k1, k2, n) -> (b, m, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, k1)>,
      affine_map<(b, m, k1, k2, n) -> (b, k2, n)>,
      affine_map<(b, m, k1, k2, n) -> ()>,
      affine_map<(b, m, k1, k2, n) -> (b, m, n)>],
      decomposition_config = {qk_attrs = {lowering_config = #qk}, pv_attrs = {lowering_config = #pv}}>
      {compilation_info = #config}
      ins(%q, %k, %v, %scale : !q, !q, !q, f16) outs(%out : !q) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> !q
  return %0 : !q
}

// -----

// In a schedule.
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1], stage = [0, 1]}
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{kconfig.schedule has the unknown key stage, which would have no effect; did you mean staged? [unknown-key]}}
  %0 = linalg.matmul {kconfig.schedule = #schedule} ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// In a pin.
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1]}
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{kconfig.pin has the unknown key thread, which would have no effect; did you mean threads? [unknown-key]}}
  %0 = linalg.matmul {kconfig.schedule = #schedule, kconfig.pin = {thread = 256}}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// Among the attributes of the op.
#schedule = {workgroup_size = [256, 1, 1], tile = [32, 32, 8], threads = [16, 16, 1],
             vector = [2, 2, 1]}
!a = tensor<512x512xf32>
!c = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !c) -> !c {
  // expected-error @below {{the op has the unknown key kconfig.chunk, which would have no effect; did you mean kconfig.chunks? [unknown-key]}}
  // expected-warning @below {{IREE ignores the kconfig.schedule}}
  %0 = linalg.matmul {kconfig.schedule = #schedule, kconfig.chunk = 4}
      ins(%a, %b : !a, !a) outs(%c : !c) -> !c
  return %0 : !c
}

// -----

// A misspelt name on the op itself.
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{workgroup = [16, 16, 0], thread = [1, 1, 0]}>,
  translation_info = #iree_codegen.translation_info<
    pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [256, 1, 1] subgroup_size = 64>>
!a = tensor<512x512xf32>
func.func @matmul(%a: !a, %b: !a, %c: !a) -> !a {
  // expected-error @below {{IREE ignores a config named compilation_inf; did you mean compilation_info? [unknown-key]}}
  %0 = linalg.matmul {compilation_inf = #config} ins(%a, %b : !a, !a) outs(%c : !a) -> !a
  return %0 : !a
}

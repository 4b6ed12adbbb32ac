// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// A config is judged against the op that its matcher describes.
!op = !transform.any_op
!param = !transform.any_param
!sizes = !transform.param<i64>
#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (k, n)>
#c = affine_map<(m, n, k) -> (m, n)>
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute>
    workgroup_size = [256, 1, 1] subgroup_size = 64>>
#half = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute>
    workgroup_size = [128, 1, 1] subgroup_size = 64>>
module attributes {transform.with_named_sequence} {
  // expected-error @below {{rows 32..63 of each 64x128 tile are never written [thread-coverage]}}
  // expected-note @below {{the nearest legal config has workgroup_size = [256, 1, 1]}}
  transform.named_sequence @short(%op: !op {transform.readonly}) -> (!op, !param) {
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16,
        output_type = f32, indexing_maps = [#a, #b, #c] : !op -> !sizes
    transform.iree.match.dims_equal %m, [512] : !sizes
    transform.iree.match.dims_equal %n, [512] : !sizes
    transform.iree.match.dims_equal %k, [512] : !sizes
    %config = transform.param.constant #half -> !param
    transform.yield %op, %config : !op, !param
  }
  // expected-warning @below {{reduction loop 2 has 500 elements}}
  transform.named_sequence @ragged(%op: !op {transform.readonly}) -> (!op, !param) {
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16,
        output_type = f32, indexing_maps = [#a, #b, #c] : !op -> !sizes
    transform.iree.match.dims_equal %m, [512] : !sizes
    transform.iree.match.dims_equal %n, [500] : !sizes
    transform.iree.match.dims_equal %k, [500] : !sizes
    %config = transform.param.constant #config -> !param
    transform.yield %op, %config : !op, !param
  }
  // expected-error @below {{loop 0 has ? elements in tiles of 64}}
  // expected-note @below {{the nearest legal config is}}
  transform.named_sequence @dynamic(%op: !op {transform.readonly}) -> (!op, !param) {
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16,
        output_type = f32, indexing_maps = [#a, #b, #c] : !op -> !sizes
    transform.iree.match.dims_equal %m, [-9223372036854775808] : !sizes
    transform.iree.match.dims_equal %n, [512] : !sizes
    transform.iree.match.dims_equal %k, [512] : !sizes
    %config = transform.param.constant #config -> !param
    transform.yield %op, %config : !op, !param
  }
  transform.named_sequence @apply(%op: !op {transform.readonly}, %config: !param {transform.readonly}) {
    transform.annotate %op "compilation_info" = %config : !op, !param
    transform.yield
  }
  transform.named_sequence @__kernel_config(%root: !op {transform.consumed}) -> !op
      attributes {iree_codegen.tuning_spec_entrypoint} {
    %done = transform.foreach_match in %root
        @short -> @apply,
        @ragged -> @apply,
        @dynamic -> @apply : (!op) -> !op
    transform.yield %done : !op
  }
}

// -----

// Open sizes hide no fault that every size has, and draw no complaint of their own.
!op = !transform.any_op
!param = !transform.any_param
!sizes = !transform.param<i64>
#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (k, n)>
#c = affine_map<(m, n, k) -> (m, n)>
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute>
    workgroup_size = [256, 1, 1] subgroup_size = 64>>
#half = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute>
    workgroup_size = [128, 1, 1] subgroup_size = 64>>
#huge = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [256, 256, 0], reduction = [0, 0, 128], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute>
    workgroup_size = [256, 1, 1] subgroup_size = 64>>
module attributes {transform.with_named_sequence} {
  // expected-error @below {{[thread-coverage]}}
  // expected-remark @below {{@short leaves the sizes of loops [0, 2] open}}
  transform.named_sequence @short(%op: !op {transform.readonly}) -> (!op, !param) {
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16,
        output_type = f32, indexing_maps = [#a, #b, #c] : !op -> !sizes
    transform.iree.match.dims_equal %n, [512] : !sizes
    %config = transform.param.constant #half -> !param
    transform.yield %op, %config : !op, !param
  }
  // expected-error @below {{needs 131072 bytes of shared memory}}
  // expected-remark @below {{leaves the sizes}}
  transform.named_sequence @large(%op: !op {transform.readonly}) -> (!op, !param) {
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16,
        output_type = f32, indexing_maps = [#a, #b, #c] : !op -> !sizes
    transform.iree.match.dims_equal %n, [1024] : !sizes
    %config = transform.param.constant #huge -> !param
    transform.yield %op, %config : !op, !param
  }
  // expected-error @below {{but the op is bf16 x bf16 -> f32}}
  // expected-remark @below {{leaves the sizes}}
  transform.named_sequence @wrong_type(%op: !op {transform.readonly}) -> (!op, !param) {
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = bf16, rhs_type = bf16,
        output_type = f32, indexing_maps = [#a, #b, #c] : !op -> !sizes
    %config = transform.param.constant #config -> !param
    transform.yield %op, %config : !op, !param
  }
  // expected-remark @below {{@fine leaves the sizes of loops [0, 1, 2] open}}
  transform.named_sequence @fine(%op: !op {transform.readonly}) -> (!op, !param) {
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16,
        output_type = f32, indexing_maps = [#a, #b, #c] : !op -> !sizes
    %config = transform.param.constant #config -> !param
    transform.yield %op, %config : !op, !param
  }
  transform.named_sequence @apply(%op: !op {transform.readonly}, %config: !param {transform.readonly}) {
    transform.annotate %op "compilation_info" = %config : !op, !param
    transform.yield
  }
  transform.named_sequence @__kernel_config(%root: !op {transform.consumed}) -> !op
      attributes {iree_codegen.tuning_spec_entrypoint} {
    %done = transform.foreach_match in %root
        @short -> @apply,
        @large -> @apply,
        @wrong_type -> @apply,
        @fine -> @apply : (!op) -> !op
    transform.yield %done : !op
  }
}

// -----

// The older style: a shared copy of the op, and the operands' types.
!op = !transform.any_op
!param = !transform.any_param
!sizes = !transform.param<i64>
#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (k, n)>
#c = affine_map<(m, n, k) -> (m, n)>
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute>
    workgroup_size = [256, 1, 1] subgroup_size = 64>>
#old = #iree_codegen.compilation_info<
  lowering_config = #iree_codegen.lowering_config<tile_sizes = [[256, 256, 128]]>,
  translation_info = <LLVMGPUVectorDistribute workgroup_size = [128, 2, 1] subgroup_size = 64,
    {mma_schedule = #iree_gpu.mma_schedule<intrinsic = #iree_gpu.mma_layout<MFMA_F16_16x16x16_F32>,
       subgroup_m_count = 2, subgroup_n_count = 2>}>>
module attributes {transform.with_named_sequence} {
  transform.named_sequence @is_product(%op: !op {transform.readonly}) -> !op {
    %ins, %outs = transform.iree.match.cast_compatible_dag_from_root %op {
    ^bb0(%x: tensor<?x?xf16>, %y: tensor<?x?xf16>, %z: tensor<?x?xf32>):
      %0 = linalg.generic {indexing_maps = [#a, #b, #c], iterator_types = ["parallel", "parallel", "reduction"]}
          ins(%x, %y : tensor<?x?xf16>, tensor<?x?xf16>) outs(%z : tensor<?x?xf32>) {
      ^bb0(%p: f16, %q: f16, %sum: f32):
        %1 = arith.extf %p : f16 to f32
        %2 = arith.extf %q : f16 to f32
        %3 = arith.mulf %1, %2 : f32
        %4 = arith.addf %sum, %3 : f32
        linalg.yield %4 : f32
      } -> tensor<?x?xf32>
    } : (!op) -> (!transform.any_value, !transform.any_value)
    transform.yield %op : !op
  }
  transform.named_sequence @fits(%op: !op {transform.readonly}) -> (!op, !param) {
    %same = transform.include @is_product failures(propagate) (%op) : (!op) -> !op
    %lhs = transform.get_operand %same[0] : (!op) -> !transform.any_value
    %rhs = transform.get_operand %same[1] : (!op) -> !transform.any_value
    transform.iree.match.cast_compatible_type %lhs = tensor<512x256xf16> : !transform.any_value
    transform.iree.match.cast_compatible_type %rhs = tensor<256x1024xf16> : !transform.any_value
    %config = transform.param.constant #config -> !param
    transform.yield %op, %config : !op, !param
  }
  // expected-error @below {{needs 131072 bytes of shared memory}}
  // expected-note @below {{the nearest legal config is}}
  transform.named_sequence @too_large(%op: !op {transform.readonly}) -> (!op, !param) {
    %same = transform.include @is_product failures(propagate) (%op) : (!op) -> !op
    %lhs = transform.get_operand %same[0] : (!op) -> !transform.any_value
    %rhs = transform.get_operand %same[1] : (!op) -> !transform.any_value
    transform.iree.match.cast_compatible_type %lhs = tensor<2048x1280xf16> : !transform.any_value
    transform.iree.match.cast_compatible_type %rhs = tensor<1280x1024xf16> : !transform.any_value
    %config = transform.param.constant #old -> !param
    transform.yield %op, %config : !op, !param
  }
  // expected-warning @below {{loop 2 must have both 64 and 32 elements}}
  // expected-remark @below {{only the launch limits}}
  transform.named_sequence @at_odds(%op: !op {transform.readonly}) -> (!op, !param) {
    %same = transform.include @is_product failures(propagate) (%op) : (!op) -> !op
    %lhs = transform.get_operand %same[0] : (!op) -> !transform.any_value
    %rhs = transform.get_operand %same[1] : (!op) -> !transform.any_value
    transform.iree.match.cast_compatible_type %lhs = tensor<128x64xf16> : !transform.any_value
    transform.iree.match.cast_compatible_type %rhs = tensor<32x128xf16> : !transform.any_value
    %config = transform.param.constant #config -> !param
    transform.yield %op, %config : !op, !param
  }
  transform.named_sequence @apply(%op: !op {transform.readonly}, %config: !param {transform.readonly}) {
    transform.annotate %op "compilation_info" = %config : !op, !param
    transform.yield
  }
  transform.named_sequence @__kernel_config(%root: !op {transform.consumed}) -> !op
      attributes {iree_codegen.tuning_spec_entrypoint} {
    %done = transform.foreach_match in %root
        @fits -> @apply,
        @too_large -> @apply,
        @at_odds -> @apply : (!op) -> !op
    transform.yield %done : !op
  }
}

// -----

// What is not understood is said.
!op = !transform.any_op
!param = !transform.any_param
!sizes = !transform.param<i64>
#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (k, n)>
#c = affine_map<(m, n, k) -> (m, n)>
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute>
    workgroup_size = [256, 1, 1] subgroup_size = 64>>
#wide = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute>
    workgroup_size = [2048, 1, 1] subgroup_size = 64>>
module attributes {transform.with_named_sequence} {
  // expected-error @below {{[thread-limit]}}
  // expected-remark @below {{the matcher does not state the op's indexing maps}}
  transform.named_sequence @no_maps(%op: !op {transform.readonly}) -> (!op, !param) {
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16,
        output_type = f32 : !op -> !sizes
    transform.iree.match.dims_equal %m, [512] : !sizes
    transform.iree.match.dims_equal %n, [512] : !sizes
    transform.iree.match.dims_equal %k, [512] : !sizes
    %config = transform.param.constant #wide -> !param
    transform.yield %op, %config : !op, !param
  }
  transform.named_sequence @strange(%op: !op {transform.readonly}) -> (!op, !param) {
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16,
        output_type = f32, indexing_maps = [#a, #b, #c] : !op -> !sizes
    transform.iree.match.dims_equal %m, [256] : !sizes
    transform.iree.match.dims_equal %n, [512] : !sizes
    transform.iree.match.dims_equal %k, [512] : !sizes
    // expected-remark @below {{kconfig does not understand this transform.match.operation_empty}}
    transform.match.operation_empty %op : !op
    %config = transform.param.constant #config -> !param
    transform.yield %op, %config : !op, !param
  }
  transform.named_sequence @apply(%op: !op {transform.readonly}, %config: !param {transform.readonly}) {
    transform.annotate %op "compilation_info" = %config : !op, !param
    transform.yield
  }
  transform.named_sequence @__kernel_config(%root: !op {transform.consumed}) -> !op
      attributes {iree_codegen.tuning_spec_entrypoint} {
    %done = transform.foreach_match in %root
        @no_maps -> @apply,
        @strange -> @apply : (!op) -> !op
    transform.yield %done : !op
  }
}

// -----

// A lowering of the spec's own has no tiles to judge.
!op = !transform.any_op
!param = !transform.any_param
!sizes = !transform.param<i64>
#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (k, n)>
#c = affine_map<(m, n, k) -> (m, n)>
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    lowering_strategy = "by_hand", promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute>
    workgroup_size = [256, 1, 1] subgroup_size = 64>>
module attributes {transform.with_named_sequence} {
  // expected-remark @below {{a lowering_strategy lowers the op in a way of its own}}
  transform.named_sequence @custom(%op: !op {transform.readonly}) -> (!op, !param) {
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16,
        output_type = f32, indexing_maps = [#a, #b, #c] : !op -> !sizes
    transform.iree.match.dims_equal %m, [512] : !sizes
    transform.iree.match.dims_equal %n, [512] : !sizes
    transform.iree.match.dims_equal %k, [512] : !sizes
    %config = transform.param.constant #config -> !param
    transform.yield %op, %config : !op, !param
  }
  transform.named_sequence @apply(%op: !op {transform.readonly}, %config: !param {transform.readonly}) {
    transform.annotate %op "compilation_info" = %config : !op, !param
    transform.yield
  }
  transform.named_sequence @__kernel_config(%root: !op {transform.consumed}) -> !op
      attributes {iree_codegen.tuning_spec_entrypoint} {
    %done = transform.foreach_match in %root
        @custom -> @apply : (!op) -> !op
    transform.yield %done : !op
  }
}

// -----

// A config under a name that IREE does not read.
!op = !transform.any_op
!param = !transform.any_param
!sizes = !transform.param<i64>
#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (k, n)>
#c = affine_map<(m, n, k) -> (m, n)>
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute>
    workgroup_size = [256, 1, 1] subgroup_size = 64>>
module attributes {transform.with_named_sequence} {
  // expected-error @below {{IREE ignores a config named compilation_config; did you mean compilation_info?}}
  // expected-remark @below {{nothing was checked}}
  transform.named_sequence @typo(%op: !op {transform.readonly}) -> (!op, !param) {
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16,
        output_type = f32, indexing_maps = [#a, #b, #c] : !op -> !sizes
    transform.iree.match.dims_equal %m, [512] : !sizes
    transform.iree.match.dims_equal %n, [512] : !sizes
    transform.iree.match.dims_equal %k, [512] : !sizes
    %config = transform.param.constant #config -> !param
    transform.yield %op, %config : !op, !param
  }
  transform.named_sequence @apply(%op: !op {transform.readonly}, %config: !param {transform.readonly}) {
    transform.annotate %op "compilation_config" = %config : !op, !param
    transform.yield
  }
  transform.named_sequence @__kernel_config(%root: !op {transform.consumed}) -> !op
      attributes {iree_codegen.tuning_spec_entrypoint} {
    %done = transform.foreach_match in %root
        @typo -> @apply : (!op) -> !op
    transform.yield %done : !op
  }
}

// -----

// A name that is not there.
!op = !transform.any_op
!param = !transform.any_param
!sizes = !transform.param<i64>
#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (k, n)>
#c = affine_map<(m, n, k) -> (m, n)>
// expected-warning @below {{nothing reads the config in #config: it is on no op [unread-config]}}
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute>
    workgroup_size = [256, 1, 1] subgroup_size = 64>>
module attributes {transform.with_named_sequence} {
  transform.named_sequence @apply(%op: !op {transform.readonly}, %config: !param {transform.readonly}) {
    transform.annotate %op "compilation_info" = %config : !op, !param
    transform.yield
  }
  transform.named_sequence @__kernel_config(%root: !op {transform.consumed}) -> !op
      attributes {iree_codegen.tuning_spec_entrypoint} {
    // expected-error @below {{there is no sequence @missing}}
    %done = transform.foreach_match in %root
        @missing -> @apply : (!op) -> !op
    transform.yield %done : !op
  }
}

// -----

// A sequence that includes itself.
!op = !transform.any_op
!param = !transform.any_param
!sizes = !transform.param<i64>
#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (k, n)>
#c = affine_map<(m, n, k) -> (m, n)>
#config = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{
    mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, promote_operands = [0, 1],
    workgroup = [64, 128, 0], reduction = [0, 0, 64], subgroup_basis = [[2, 2, 1], [0, 1, 2]]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute>
    workgroup_size = [256, 1, 1] subgroup_size = 64>>
module attributes {transform.with_named_sequence} {
  transform.named_sequence @loop(%op: !op {transform.readonly}) -> (!op, !param) {
    // expected-error @below {{an entry is limited to 4096 ops and 64 nested includes}}
    %a, %b = transform.include @loop failures(propagate) (%op) : (!op) -> (!op, !param)
    %config = transform.param.constant #config -> !param
    transform.yield %op, %config : !op, !param
  }
  transform.named_sequence @apply(%op: !op {transform.readonly}, %config: !param {transform.readonly}) {
    transform.annotate %op "compilation_info" = %config : !op, !param
    transform.yield
  }
  transform.named_sequence @__kernel_config(%root: !op {transform.consumed}) -> !op
      attributes {iree_codegen.tuning_spec_entrypoint} {
    %done = transform.foreach_match in %root
        @loop -> @apply : (!op) -> !op
    transform.yield %done : !op
  }
}

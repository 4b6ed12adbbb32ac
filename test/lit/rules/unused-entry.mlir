// RUN: kconfig-opt %s --verify-kernel-config --target gfx942 %{cases}

// Two entries for two shapes.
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
  transform.named_sequence @small(%op: !op {transform.readonly}) -> (!op, !param) {
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16,
        output_type = f32, indexing_maps = [#a, #b, #c] : !op -> !sizes
    transform.iree.match.dims_equal %m, [512] : !sizes
    transform.iree.match.dims_equal %n, [512] : !sizes
    transform.iree.match.dims_equal %k, [512] : !sizes
    %config = transform.param.constant #config -> !param
    transform.yield %op, %config : !op, !param
  }
  transform.named_sequence @large(%op: !op {transform.readonly}) -> (!op, !param) {
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16,
        output_type = f32, indexing_maps = [#a, #b, #c] : !op -> !sizes
    transform.iree.match.dims_equal %m, [1024] : !sizes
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
        @small -> @apply,
        @large -> @apply : (!op) -> !op
    transform.yield %done : !op
  }
}

// -----

// Entries that are repeated, left off the list, or at odds with themselves.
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
  transform.named_sequence @first(%op: !op {transform.readonly}) -> (!op, !param) {
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16,
        output_type = f32, indexing_maps = [#a, #b, #c] : !op -> !sizes
    transform.iree.match.dims_equal %m, [512] : !sizes
    transform.iree.match.dims_equal %n, [512] : !sizes
    transform.iree.match.dims_equal %k, [512] : !sizes
    %config = transform.param.constant #config -> !param
    transform.yield %op, %config : !op, !param
  }
  // expected-warning @below {{@again is never applied: @first comes first, and matches every op that it does [unused-entry]}}
  transform.named_sequence @again(%op: !op {transform.readonly}) -> (!op, !param) {
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16,
        output_type = f32, indexing_maps = [#a, #b, #c] : !op -> !sizes
    transform.iree.match.dims_equal %m, [512] : !sizes
    transform.iree.match.dims_equal %n, [512] : !sizes
    transform.iree.match.dims_equal %k, [512] : !sizes
    %config = transform.param.constant #config -> !param
    transform.yield %op, %config : !op, !param
  }
  // expected-warning @below {{@forgotten is never applied: no entry point lists it in a foreach_match [unused-entry]}}
  transform.named_sequence @forgotten(%op: !op {transform.readonly}) -> (!op, !param) {
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16,
        output_type = f32, indexing_maps = [#a, #b, #c] : !op -> !sizes
    transform.iree.match.dims_equal %m, [1024] : !sizes
    transform.iree.match.dims_equal %n, [512] : !sizes
    transform.iree.match.dims_equal %k, [512] : !sizes
    %config = transform.param.constant #config -> !param
    transform.yield %op, %config : !op, !param
  }
  // expected-warning @below {{@two_rows is never applied: it asks for 2 sizes for m, but its maps give 1 [unused-entry]}}
  // expected-remark @below {{only the launch limits were checked}}
  transform.named_sequence @two_rows(%op: !op {transform.readonly}) -> (!op, !param) {
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16,
        output_type = f32, indexing_maps = [#a, #b, #c] : !op -> !sizes
    transform.iree.match.dims_equal %m, [2, 256] : !sizes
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
        @first -> @apply,
        @again -> @apply,
        @two_rows -> @apply : (!op) -> !op
    transform.yield %done : !op
  }
}

// -----

// A wildcard hides what comes after it, but not what comes before.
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
  transform.named_sequence @before(%op: !op {transform.readonly}) -> (!op, !param) {
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16,
        output_type = f32, indexing_maps = [#a, #b, #c] : !op -> !sizes
    transform.iree.match.dims_equal %m, [256] : !sizes
    transform.iree.match.dims_equal %n, [512] : !sizes
    transform.iree.match.dims_equal %k, [512] : !sizes
    %config = transform.param.constant #config -> !param
    transform.yield %op, %config : !op, !param
  }
  // expected-remark @below {{leaves the sizes of loops [0] open}}
  transform.named_sequence @any_rows(%op: !op {transform.readonly}) -> (!op, !param) {
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16,
        output_type = f32, indexing_maps = [#a, #b, #c] : !op -> !sizes
    transform.iree.match.dims_equal %m, [-1] : !sizes
    transform.iree.match.dims_equal %n, [512] : !sizes
    transform.iree.match.dims_equal %k, [512] : !sizes
    %config = transform.param.constant #config -> !param
    transform.yield %op, %config : !op, !param
  }
  // expected-warning @below {{@after is never applied: @any_rows comes first}}
  transform.named_sequence @after(%op: !op {transform.readonly}) -> (!op, !param) {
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
        @before -> @apply,
        @any_rows -> @apply,
        @after -> @apply : (!op) -> !op
    transform.yield %done : !op
  }
}

// -----

// Ops that are gone by the time that a spec runs.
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
  // expected-warning @below {{IREE turns linalg.matmul into linalg.generic before it runs a spec [unused-entry]}}
  transform.named_sequence @named(%op: !op {transform.readonly}) -> (!op, !param) {
    transform.match.operation_name %op ["linalg.matmul"] : !op
    %batch, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16,
        output_type = f32, indexing_maps = [#a, #b, #c] : !op -> !sizes
    transform.iree.match.dims_equal %m, [512] : !sizes
    transform.iree.match.dims_equal %n, [512] : !sizes
    transform.iree.match.dims_equal %k, [512] : !sizes
    %config = transform.param.constant #config -> !param
    transform.yield %op, %config : !op, !param
  }
  // expected-warning @below {{turns iree_linalg_ext.attention into iree_linalg_ext.online_attention}}
  // expected-remark @below {{the matcher does not state the op's indexing maps}}
  transform.named_sequence @attention(%op: !op {transform.readonly}) -> (!op, !param) {
    transform.match.operation_name %op ["iree_linalg_ext.attention"] : !op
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
        @named -> @apply,
        @attention -> @apply : (!op) -> !op
    transform.yield %done : !op
  }
}

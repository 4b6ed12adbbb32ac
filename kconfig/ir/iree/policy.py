"""Which ops to leave to IREE, which configs it drops, and the stage to advise for them."""

from kconfig.ir.diagnostics import IreeStage, Skip, SkipCause, StageFinding
from kconfig.ir.iree import dispatch_formation
from kconfig.ir.iree.default_config import defect_of_default
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.kernel.nest import Form
from kconfig.kernel.roles import attention_matmuls, is_wide, sums_float_products
from kconfig.schedule.defects import catalogue
from kconfig.schedule.rules import CONFIG_DROPPED, UNCONFIGURED_OP, UNSAFE_DEFAULT, Finding
from kconfig.targets.target import ConfigFormat

_SPLIT = "IREE splits a dynamic loop by its known divisor, and so drops a lowering_config"


def next_stage(lifted: LiftedKernel) -> IreeStage:
    """The first at which IREE has done more to the ops than the file shows."""
    return IreeStage.CONFIGURATIONS if lifted.group.is_dispatch else IreeStage.SOURCES


def why_left_alone(lifted: LiftedKernel) -> Skip | None:
    if lifted.obstacle:
        return Skip(SkipCause.NO_MODEL, lifted.obstacle)
    if not lifted.target.is_for_iree:
        return None
    group, root = lifted.group, lifted.group.nests[lifted.root]
    if root.form is Form.SOFTMAX:
        why = "IREE takes it apart first, and drops any config on it"
        return Skip(SkipCause.AWAITS_REWRITE, why, IreeStage.CONFIGURATIONS)
    if lifted.target.config_format is ConfigFormat.SPIRV:
        from kconfig.strategies.spirv.coverage import why_no_candidates

        if unmodelled := why_no_candidates(lifted.kernel):
            return Skip(SkipCause.NO_MODEL, unmodelled)
    if root.form is Form.ATTENTION:
        scores, values = attention_matmuls(root)
        if any(all(root.extents[d] == 1 for d in side) for side in (scores.k, values.k, values.n)):
            why = "IREE cannot distribute attention over one key, or with heads of one element"
            return Skip(SkipCause.NO_LEGAL_CONFIG, f"{why} (defect one-key-attention)")
        if group.has_paged_inputs and is_wide(values, root):
            why = "kconfig has no model of intrinsics on keys that are gathered from pages"
            return Skip(SkipCause.NO_MODEL, why)
    is_scaled = any(step.name == "arith.scaling_extf" for step in root.body.steps)
    if is_scaled and sums_float_products(root) and not lifted.kernel.requests.pins_anything:
        why = "it is a block-scaled product, and kconfig has no model of IREE's scaled intrinsics"
        return Skip(SkipCause.NO_MODEL, why)
    stage = next_stage(lifted)
    if rewrite := _unforeseen_rewrite(lifted):
        return Skip(SkipCause.AWAITS_REWRITE, f"{rewrite}; {stage.advice} instead", stage)
    if _is_split_later(lifted) and (group.function_with_translation or lifted.kernel.row_passes):
        later = IreeStage.CONFIGURATIONS
        return Skip(SkipCause.AWAITS_REWRITE, f"{_SPLIT}; {later.advice} instead", later)
    is_lone_copy = len(group.siblings) == 1 and not root.reduction_loops
    is_configurable = lifted.root.results or (is_lone_copy and not _is_llvmgpu(lifted))
    if group.is_dispatch and not is_configurable:
        why = "it is on buffers, and IREE's pipelines for these configs work on tensors"
        return Skip(SkipCause.UNREAD, why)
    if group.is_dispatch or lifted.kernel.requests.pins_anything or lifted.kernel.requests.splits:
        return None
    if root.is_fill:
        return Skip(SkipCause.UNREAD, "IREE fills a buffer without launching a kernel")
    if not root.reduction_loops and len(group.siblings) > 1:
        why = "IREE has yet to fuse it with its neighbours"
    elif not group.row_consumers_are_stable:
        why = "IREE has yet to fuse its consumers, which need configs too"
    else:
        return None
    return Skip(SkipCause.AWAITS_FUSION, f"{why}; {stage.advice}", stage)


def dropped_config(lifted: LiftedKernel) -> Finding | None:
    """For a kernel with one of IREE's configs, where IREE will lose it or change its meaning."""
    group, stage = lifted.group, next_stage(lifted)
    advice = f"{stage.advice} instead"
    if _is_split_later(lifted) and _keeps_part_of_config(lifted):
        later, split = IreeStage.CONFIGURATIONS, catalogue()["split-loop-pipeline"]
        message = f"{split.message}; {later.advice} instead"
        return StageFinding(UNCONFIGURED_OP, message, later, defect=split)
    if why := _unforeseen_rewrite(lifted):
        message = f"the config may not fit the op that IREE applies it to: {why}; {advice}"
        return StageFinding(CONFIG_DROPPED, message, stage)
    defect, is_attention = None, lifted.kernel.root.form is Form.ATTENTION
    if lifted.awaits_dispatch:
        defect = dispatch_formation.config_dropper(group)
    elif _is_llvmgpu(lifted) and not (group.function_with_translation or is_attention):
        defect = catalogue()["split-loop"] if dispatch_formation.has_blocked_loops(group) else None
    if not defect:
        return None
    situation = f"IREE drops any config on this op when it {defect.message}"
    if unsafe := unsafe_default(lifted, situation, advice):
        return StageFinding(unsafe.rule, unsafe.message, stage, defect=unsafe.defect)
    message = f"IREE is likely to drop this config when it {defect.message}; {advice}"
    return StageFinding(CONFIG_DROPPED, message, stage, defect=defect)


def unsafe_default(lifted: LiftedKernel, situation: str = "", advice: str = "") -> Finding | None:
    """For an op that is left to IREE, where that is known to go wrong."""
    if lifted.obstacle or not lifted.root.results or not lifted.target.is_for_iree:
        return None
    defect = defect_of_default(lifted.kernel, lifted.target, lifted.group.is_dispatch)
    message = f"{situation}, and IREE's own config for it is wrong; {advice}"
    return Finding(UNSAFE_DEFAULT, message, defect=defect) if defect else None


def _is_split_later(lifted: LiftedKernel) -> bool:
    is_attention = lifted.kernel.root.form is Form.ATTENTION  # It keeps its config.
    is_affected = _is_llvmgpu(lifted) and not is_attention
    return is_affected and dispatch_formation.splits_configured_ops(lifted.group)


def _keeps_part_of_config(lifted: LiftedKernel) -> bool:
    """The function's `translation_info` stays, and so does a root whose own rows are not split."""
    if lifted.group.function_with_translation:
        return True
    split = {loop for loop, facts in lifted.size_facts.items() if facts.divisor > 1}
    has_others = any("lowering_config" in op.attributes for op in lifted.row_pass_ops)
    return has_others and split.isdisjoint(lifted.view.written.parallel_loops)


def _is_llvmgpu(lifted: LiftedKernel) -> bool:
    return lifted.target.config_format is ConfigFormat.LLVMGPU


def _unforeseen_rewrite(lifted: LiftedKernel) -> str | None:
    """IREE keeps a config while it changes the op in ways that kconfig cannot follow."""
    group = lifted.group
    if lifted.awaits_dispatch and dispatch_formation.is_demoted(group.nests[group.root]):
        return "IREE turns f64 into f32 unless it is told not to"
    is_regrouped = dispatch_formation.has_unforeseen_loops(group, lifted.size_facts)
    if lifted.target.is_for_iree and is_regrouped:
        return "IREE regroups its dynamic loops before it reads a config"
    return None

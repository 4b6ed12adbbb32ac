"""A config as found in a file: the schedule that it stands for, and the faults of its form."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from xdsl.ir import Attribute

from kconfig.ir.iree.grammar import syntax_fault
from kconfig.ir.iree.policy import dropped_config
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.kernel.kernel import Kernel
from kconfig.schedule import rules, structure
from kconfig.schedule.fields import FieldsError, Record, value_of
from kconfig.schedule.launch_only import LaunchOnly
from kconfig.schedule.releases import NEWEST
from kconfig.schedule.rules import Finding, Ground
from kconfig.schedule.schedule import LaunchPlan, Schedule
from kconfig.schedule.structure import StructureError
from kconfig.strategies import configs, judge
from kconfig.strategies.common.config import SCHEDULE, UKERNEL, UKERNEL_KEY, ConfigRecords
from kconfig.strategies.common.spellings import check_pipeline
from kconfig.targets.target import Target

Attributes = Mapping[str, Attribute]

_WRAPPERS = {
    "compilation_info": "#iree_codegen.compilation_info",
    "translation_info": "#iree_codegen.translation_info",
    "lowering_config": "#iree_gpu.lowering_config",
}
SPIRV_NAME = re.compile(r"#iree_gpu[.<]\s*spirv_pipeline\b|[=<]\s*SPIRV[A-Z]")
LONE_LOWERING = Finding(
    rules.CONFIG_DROPPED,
    "lowering_config has no translation_info with it, so IREE will overwrite it",
)


@dataclass(frozen=True)
class Stated:
    plan: LaunchPlan | None
    """None where not even the launch is known."""
    faults: tuple[Finding, ...]
    """Those of its structure."""

    def findings(self) -> list[Finding]:
        return [*self.faults, *(judge.findings(self.plan) if self.plan else ())]

    def with_syntax_of(self, holders: Iterable[Attributes]) -> "Stated":
        """Adds what IREE cannot parse, unless a fault of the config's form says it better."""
        if any(
            f.rule.ground is Ground.MALFORMED or f.rule is rules.OLD_SPELLING for f in self.faults
        ):
            return self
        faults = (
            Finding(rules.MALFORMED_CONFIG, f"IREE {NEWEST} cannot parse {key}: {fault}")
            for attributes in holders
            for key in (*_WRAPPERS, "decomposition_config")
            if key in attributes and (fault := syntax_fault(str(attributes[key])))
        )
        return replace(self, faults=(*self.faults, *faults))

    @property
    def is_decoded(self) -> bool:
        """Whether more than the launch is known."""
        return self.plan is not None and self.plan.schedule.strategy.is_modelled


def guarded(read: Callable[[], Stated]) -> Stated:
    """A config that cannot be read at all has that as its one fault."""
    try:
        return read()
    except FieldsError as error:
        return Stated(None, (Finding(rules.MALFORMED_CONFIG, f"in the config, {error}"),))
    except StructureError as error:
        return Stated(None, (error.finding,))


def has_schedule(lifted: LiftedKernel) -> bool:
    """Whether a `kconfig.schedule` is what counts. Where IREE builds the op, its own wins."""
    group = lifted.group
    has_irees = group.function_with_translation is not None or any(
        "compilation_info" in op.attributes for op in group.ops
    )
    is_irees = lifted.target.is_for_iree or group.is_dispatch
    return SCHEDULE in group.root.attributes and not (has_irees and is_irees)


def has_spirv_config(lifted: LiftedKernel) -> bool:
    """Whether the config names a pipeline for Vulkan and Metal, in any release's spelling."""
    holders = filter(None, (*lifted.group.ops, lifted.group.function_with_translation))
    keys = "compilation_info", "translation_info"
    return any(SPIRV_NAME.search(str(op.attributes.get(k, ""))) for op in holders for k in keys)


def config_of(lifted: LiftedKernel) -> Stated:
    """The config that the kernel's ops and function carry."""
    read = _portable_config if has_schedule(lifted) else _iree_config
    return guarded(lambda: read(lifted))


def _portable_config(lifted: LiftedKernel) -> Stated:
    config = ConfigRecords(record_in(lifted.root.attributes, SCHEDULE), is_portable=True)
    return stated_config(config, lifted.kernel, lifted.target, lifted.obstacle)


def _iree_config(lifted: LiftedKernel) -> Stated:
    root, ops, function = lifted.root, lifted.group.ops, lifted.group.function_with_translation
    infos = [info for op in ops if (info := record_in(op.attributes, "compilation_info"))]
    translations = [translation_in(info) for info in infos]
    translations += [record_in(function.attributes, "translation_info")] if function else []
    if not translations:
        return Stated(None, (LONE_LOWERING,))
    config = ConfigRecords(
        translations[0],
        lowering_in(root.attributes),
        record_in(root.attributes | root.properties, "decomposition_config"),
        tuple(lowering_in(op.attributes) for op in lifted.row_pass_ops),
        "loops" if lifted.obstacle else lifted.view.described_loops,
    )
    conflicts = _launch_conflicts(translations, len(infos))
    stated = stated_config(config, lifted.kernel, lifted.target, lifted.obstacle)
    holders = filter(None, (*ops, function))
    stated = stated.with_syntax_of(op.attributes | op.properties for op in holders)
    dropped = [each] if stated.is_decoded and (each := dropped_config(lifted)) else []
    return replace(stated, faults=(*conflicts, *stated.faults, *dropped))


def _launch_conflicts(translations: list[Record], infos: int) -> list[Finding]:
    sizes = list(dict.fromkeys(map(structure.workgroup_size, translations)))
    if len(sizes) > 1:
        listed = " and ".join(str(list(size or ())) for size in sizes)
        message = f"one launch has one workgroup_size, but this one's configs state {listed}"
        return [Finding(rules.ONE_LAUNCH, message)]
    if infos > 1:
        message = (
            f"{infos} ops of one launch carry compilation_info, but IREE allows one: give the "
            "others a plain lowering_config"
        )
        return [Finding(rules.ONE_LAUNCH, message)]
    return []


def stated_on(
    attributes: Attributes, kernel: Kernel, target: Target, obstacle: str | None = None
) -> Stated:
    """The kernel with these attributes on its root, and none on its other ops."""

    def read() -> Stated:
        info = record_in(attributes, "compilation_info")
        translation = translation_in(info) if info else record_in(attributes, "translation_info")
        if not translation:
            return Stated(None, (LONE_LOWERING,))
        products = record_in(attributes, "decomposition_config")
        bare = (Record(),) * len(kernel.row_passes)
        config = ConfigRecords(translation, lowering_in(attributes), products, bare)
        why = UKERNEL if UKERNEL_KEY in attributes else obstacle
        return stated_config(config, kernel, target, why).with_syntax_of([attributes])

    return guarded(read)


def stated_config(
    config: ConfigRecords, kernel: Kernel, target: Target, obstacle: str | None = None
) -> Stated:
    faults = configs.faults(config)
    try:
        check_pipeline(config)
        strategy = LaunchOnly(obstacle) if obstacle else configs.decode(config, kernel, target)
    except StructureError as error:
        strategy, faults = LaunchOnly(""), [*faults, error.finding]
    if (size := structure.workgroup_size(config.launch)) is None:
        missing = Finding(rules.MALFORMED_CONFIG, "the config has no workgroup_size")
        needs_size = strategy.is_modelled or config.is_portable
        return Stated(None, (*faults, missing) if needs_size else tuple(faults))
    schedule = Schedule(size, structure.integer(config.launch, "subgroup_size"), strategy)
    return Stated(LaunchPlan(kernel, target, schedule), tuple(faults))


def record_in(attributes: Attributes, key: str) -> Record:
    attribute = attributes.get(key)
    value = Record() if attribute is None else value_of(attribute)
    if not isinstance(value, Record):
        raise StructureError(rules.MALFORMED_CONFIG, f"{key} is {attribute}, which is no config")
    if attribute is not None and not value.name and key in _WRAPPERS:
        message = f"{key} is a plain dictionary, which IREE ignores: it takes {_WRAPPERS[key]}<...>"
        raise StructureError(rules.MALFORMED_CONFIG, message)
    return value


def lowering_in(attributes: Attributes) -> Record:
    info = record_in(attributes, "compilation_info")
    return info.record("lowering_config") if info else record_in(attributes, "lowering_config")


def translation_in(info: Record) -> Record:
    """Old releases kept the launch sizes beside the translation_info, not in it."""
    translation = info.record("translation_info")
    if not translation:
        raise StructureError(rules.MALFORMED_CONFIG, "compilation_info has no translation_info")
    beside = {k: v for k, v in info.named.items() if k in ("workgroup_size", "subgroup_size")}
    return replace(translation, named=beside | translation.named)

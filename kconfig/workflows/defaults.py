"""Asks IREE which configs it would give a file's kernels."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Operation

from kconfig.backends.iree.flags import Flags
from kconfig.backends.iree.toolchain import Toolchain
from kconfig.decide.state import ModuleState, Outcome
from kconfig.ir.annotate import carried_attributes, remove_schedule
from kconfig.ir.diagnostics import IreeStage
from kconfig.ir.iree.dispatch_formation import Outline, outline_of
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.source import Source
from kconfig.ir.syntax.terms import print_entry
from kconfig.kernel.computation import CannotRunError
from kconfig.passes import VerifyKernelConfig
from kconfig.schedule.schedule import LaunchPlan
from kconfig.targets.target import Target
from kconfig.workflows.configure import process


@dataclass(frozen=True)
class IreeConfig:
    text: str
    plan: LaunchPlan | None
    """None unless kconfig has a full model of the config, and finds it legal."""


class IreeDefaults:
    def __init__(self, source: Source, target: Target, flags: Sequence[str] = ()) -> None:
        """Raises `CannotRunError`."""
        bare = process(source, [_remove_configs], target).text
        start = IreeStage.SOURCES if "hal.executable.variant" in bare else None
        try:
            toolchain = Toolchain(target, Flags.of(target, flags))
            later = toolchain.lower(source.encoded(bare), IreeStage.CONFIGURATIONS, start)
        except CannotRunError as error:
            raise CannotRunError(f"IREE's configs are not known: {error}") from None
        outcomes = process(later, [VerifyKernelConfig()], target).outcomes
        self._outcomes = [each for each in outcomes if each.lifted and each.has_config]

    def of(self, launch: Outcome) -> IreeConfig | None:
        """None where no dispatch of IREE's can be told to be this launch."""
        found = [
            each for each in self._outcomes if each.function == launch.function.partition(" ")[0]
        ]
        if not found and launch.lifted and not launch.lifted.obstacle:
            own = _outline(launch.lifted)
            modelled = (o for o in self._outcomes if o.lifted and not o.lifted.obstacle)
            found = [each for each in modelled if each.lifted and _outline(each.lifted) == own]
        configs = {_text(each.lifted): each.plan for each in found if each.lifted}
        if len(configs) != 1:
            return None
        ((text, plan),) = configs.items()
        return IreeConfig(text, plan if plan and plan.schedule.strategy.is_modelled else None)


def _remove_configs(state: ModuleState, module: Operation) -> None:
    for lifted in list(state.kernels(module)):
        remove_schedule(lifted)
        if function := lifted.group.function_with_translation:
            del function.attributes["translation_info"]


def _outline(lifted: LiftedKernel) -> Outline:
    return outline_of(lifted.group.nests[lifted.root])


def _text(lifted: LiftedKernel) -> str:
    function = lifted.group.function_with_translation
    launch = {"translation_info": function.attributes["translation_info"]} if function else {}
    return ", ".join(print_entry(*each) for each in (carried_attributes(lifted) or launch).items())

"""What tuning has chosen, for `kernel-config` to write in place of the cost model's pick."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import log2

from kconfig.ir.diagnostics import InputError
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.stated import config_of
from kconfig.ir.stored_config import stored_schedule, stored_text
from kconfig.kernel.kernel import Kernel
from kconfig.schedule.structure import StructureError
from kconfig.search.tuning.keys import device_key, kernel_key
from kconfig.search.tuning.trials import Candidate, Trials
from kconfig.standalone.records import History, Key, RecordError, read_record
from kconfig.strategies.common.config import SCHEDULE
from kconfig.targets.target import Target
from kconfig.words import counted

_FAR = 4
"""A winner at a quarter of the size, or at four times it, says little."""


@dataclass(eq=False)
class Winners:
    known: dict[tuple[Kernel, Target], Candidate] = field(default_factory=dict)

    def look_up(self, lifted: LiftedKernel) -> list[Candidate]:
        """The winner alone, or nothing."""
        key = lifted.kernel, lifted.target
        return [self.known[key]] if key in self.known else []

    def has(self, lifted: LiftedKernel) -> bool:
        return (lifted.kernel, lifted.target) in self.known

    def is_far(self, lifted: LiftedKernel) -> bool:
        """Whether it was tuned only at sizes unlike those that it is planned for."""
        return False

    def seconds(self, kernel: str, target: Target, size: int | None) -> dict[str, float]:
        """By config, the times that were measured at just this size. `kernel` is a record's key."""
        return {}

    def failure(self, kernel: str, target: Target, config: str) -> str | None:
        """What a record holds against a config, at any size."""
        return None

    def displace(self, lifted: LiftedKernel) -> bool:
        """Whether the config that the kernel has must give way."""
        if not (self.known and (winner := self.look_up(lifted))):
            return False
        stated, (schedule,) = config_of(lifted).plan, winner
        if stated is None or not stated.schedule.strategy.is_modelled:
            return False  # It could not take part.
        return stated.schedule != schedule


def candidate_text(candidate: Candidate) -> str:
    return "" if candidate is None else stored_text(candidate)


def restore(trials: Trials, history: History, kernel: Kernel, target: Target) -> dict[str, str]:
    """Fills in the trials that today's rules allow. Returns the other configs, with the reason."""
    refused, failures = {}, history.all_failures
    candidates: dict[str, Candidate] = {}
    for text in {*history.seconds, *history.ranking, *failures}:
        try:
            candidates[text] = stored_schedule(text, kernel, target) if text else None
        except StructureError as error:
            refused[text] = str(error.finding)
    usable = candidates.keys() - failures.keys()
    trials.seconds = {candidates[t]: s for t, s in history.seconds.items() if t in usable}
    trials.ranking = {candidates[t]: s for t, s in history.ranking.items() if t in usable}
    trials.failures = {candidates[t]: why for t, why in failures.items() if t in candidates}
    return refused


class RecordedWinners(Winners):
    """Looks kernels up in a record, and keeps count of what came of it."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self._path = path
        try:
            histories = read_record(path)
        except RecordError as error:
            raise InputError(str(error)) from None
        self._by_kernel: dict[str, dict[Key, History]] = {}
        for key, history in histories.items():
            self._by_kernel.setdefault(key.kernel, {})[key] = history
        self._found: dict[tuple[Kernel, Target], tuple[list[Candidate], str]] = {}
        self._applied: Counter[str] = Counter()
        self._missed: Counter[str] = Counter()

    def look_up(self, lifted: LiftedKernel) -> list[Candidate]:
        key = lifted.kernel, lifted.target
        if key not in self._found:
            self._found[key] = self._search(*key)
        winner, words = self._found[key]
        (self._applied if winner else self._missed)[words] += 1
        return winner

    def displace(self, lifted: LiftedKernel) -> bool:
        self._missed["a config is there already, which only overwrite=true replaces"] += 1
        return False

    def has(self, lifted: LiftedKernel) -> bool:
        return bool(self._search(lifted.kernel, lifted.target)[0])

    def is_far(self, lifted: LiftedKernel) -> bool:
        keys = self._keys(lifted.kernel, lifted.target)
        return bool(keys) and _distance(keys[0], lifted.kernel) > log2(_FAR)

    def seconds(self, kernel: str, target: Target, size: int | None) -> dict[str, float]:
        for key, history in reversed(self._by_kernel.get(kernel, {}).items()):
            if (key.device, key.size) == (device_key(target), size) and key.adapter:
                return history.seconds | {c: time for c, time in history.ranking.items() if time}
        return {}

    def failure(self, kernel: str, target: Target, config: str) -> str | None:
        for key, history in self._by_kernel.get(kernel, {}).items():
            if key.device == device_key(target) and (why := history.all_failures.get(config)):
                return f"its kernel has failed in tuning on {key.adapter or 'this target'}: {why}"
        return None

    def summary(self) -> str:
        applied, total = self._applied.total(), self._applied.total() + self._missed.total()
        head = f"nothing in {self._path} applied"
        if applied:
            head = f"{self._path} decided {applied} of {counted(total, 'kernel')}"
            head += f" ({'; '.join(self._applied)})"
        reasons = [f"for {count}, {why}" for why, count in self._missed.most_common()]
        if total == 1:
            reasons = list(self._missed)
        if not total:
            reasons = ["the file has no kernel to configure"]
        return f"{head}: {'; '.join(reasons)}" if reasons else head

    def _keys(self, kernel: Kernel, target: Target) -> list[Key]:
        """The nearest size decides, and then the adapter that was used last.

        One that timed nothing is only a last resort.
        """
        keys = reversed(self._by_kernel.get(kernel_key(kernel), {}))
        own = (key for key in keys if key.device == device_key(target))
        return sorted(own, key=lambda key: (not key.adapter, _distance(key, kernel)))

    def _search(self, kernel: Kernel, target: Target) -> tuple[list[Candidate], str]:
        """With the winner's origin, or with why there is none."""
        entries, own = self._by_kernel.get(kernel_key(kernel), {}), self._keys(kernel, target)
        if not entries:
            return [], "the record has no kernel of these ops, shapes, types and pins"
        if not own:
            others = " and ".join(dict.fromkeys(history.target for history in entries.values()))
            return [], f"the kernel was tuned for {others}, not for {target.name}'s limits"
        why = "no candidate had run when the record ended"
        for key in own:
            trials = Trials()
            refused = restore(trials, entries[key], kernel, target)
            if trials.best_first:
                origin = f"measured on {key.adapter}" if key.adapter else "built, but not timed"
                passed = _refused_winner(entries[key], refused)
                return trials.best_first[:1], origin + (passed and f", in place of a {passed}")
            why = "each candidate has failed" if entries[key].all_failures else why
            why = f"the record has only a {_any(refused)}" if refused else why
            if target.is_for_iree and any(text.startswith(SCHEDULE) for text in refused):
                why = "it has times of shaders, and IREE's kernels need `tune --backend iree`"
        return [], why


def planned_size(kernel: Kernel) -> int | None:
    """As a record has it: the product of the dynamic loops and the parts. None without either."""
    nest = kernel.root
    dynamic = [loop for loop in range(nest.rank) if nest.extents[loop] is None]
    return kernel.parts * nest.planned_count(dynamic) if dynamic or kernel.parts > 1 else None


def _distance(key: Key, kernel: Kernel) -> float:
    planned = planned_size(kernel)
    return abs(log2(key.size / planned)) if key.size and planned else 0


def _refused_winner(history: History, refused: Mapping[str, str]) -> str:
    winners = [*history.ranking, *sorted(history.seconds, key=history.seconds.__getitem__)][:1]
    return "".join(_any({text: refused[text]}) for text in winners if text in refused)


def _any(refused: Mapping[str, str]) -> str:
    return f"config that does not verify: {min(refused.values())}"

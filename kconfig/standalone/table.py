"""What a bundle has measured, for each dispatch and for the whole model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from kconfig.standalone.columns import columns
from kconfig.standalone.records import History
from kconfig.words import counted, duration, printable

_HEADER = "dispatch", "launches", "IREE's default", "untuned pick", "its estimate", "winner", "gain"
_LEGEND = (
    "Times are medians for one launch, with the width of their middle half. The untuned pick is what "
    "`kconfig build` keeps without a record, and the gain is the winner's over IREE's default."
)


@dataclass(frozen=True)
class Measured:
    entry: dict[str, Any]
    history: History

    @property
    def configs(self) -> tuple[str, str, str | None]:
        """IREE's default, the untuned pick and the winner."""
        right = (config for config in self.history.ranking if config not in self.history.failures)
        return "", self.entry["candidates"][0]["config"], next(right, None)

    def seconds(self, config: str | None) -> float | None:
        is_right = config is not None and config not in self.history.failures
        return self.history.ranking.get(config or "") if is_right else None

    def cell(self, config: str | None) -> str:
        if not (seconds := self.seconds(config)):
            return "failed" if config in self.history.all_failures else "-"
        return f"{duration(seconds)} ±{self.history.spreads.get(config or '', 0) / 2:.0%}"


def table(measured: Sequence[Measured], situations: Sequence[str], card: str) -> str:
    rows = [_HEADER]
    for each in sorted(
        measured, key=lambda m: -sum(m.entry["launches"]) * (m.seconds(m.configs[2]) or 0)
    ):
        default, pick, winner = each.configs
        estimate, launches = (
            each.entry["candidates"][0]["estimate"],
            "/".join(map(str, each.entry["launches"])),
        )
        cells = (
            each.cell(default),
            each.cell(pick),
            duration(estimate) if estimate else "-",
            each.cell(winner),
        )
        rows.append(
            (
                printable(each.entry["name"]),
                launches,
                *cells,
                _gain(each.seconds(default), each.seconds(winner)),
            )
        )
    notes = []
    for place, sizes in enumerate(situations):
        launched = [(each, count) for each in measured if (count := each.entry["launches"][place])]
        timed = [(each, count) for each, count in launched if each.seconds(each.configs[2])]
        default, pick, winner = (sum(_times(timed, column)) for column in range(3))
        estimate = sum(
            count * (each.entry["candidates"][0]["estimate"] or 0) for each, count in timed
        )
        title = f"sum at {sizes}" if any(each.entry["size"] for each in measured) else "sum"
        sums = (duration(each) if each else "-" for each in (default, pick, estimate, winner))
        rows.append((title, str(sum(count for _, count in timed)), *sums, _gain(default, winner)))  # type: ignore[arg-type]
        if left_out := len(launched) - len(timed):
            notes.append(
                f"The {title} leaves out {counted(left_out, 'dispatch')} that had no right time."
            )
    if any(
        each.seconds(each.configs[2]) and not all(map(each.seconds, each.configs))
        for each in measured
    ):
        notes.append("Where a column has no time, its sum takes the winner's.")
    return "\n".join([columns(rows), "", f"Measured on {printable(card)}. {_LEGEND}", *notes])


def _times(timed: Sequence[tuple[Measured, int]], column: int) -> Iterator[float]:
    for each, count in timed:
        yield count * (each.seconds(each.configs[column]) or each.seconds(each.configs[2]) or 0)


def _gain(default: float | None, winner: float | None) -> str:
    return f"{default / winner:.2f}x" if default and winner else "-"

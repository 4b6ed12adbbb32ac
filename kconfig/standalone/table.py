"""What a bundle has measured, for each dispatch and for the whole model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from kconfig.standalone.columns import columns
from kconfig.standalone.records import History
from kconfig.words import counted, duration, printable

_HEADER: tuple[str, ...] = (
    "dispatch",
    "launches",
    "IREE's default",
    "untuned pick",
    "its estimate",
    "winner",
    "gain",
)
_LEGEND = (
    "Times are medians for one launch, ± half the width of their middle half.\nThe untuned pick "
    "is what `kconfig build` keeps without a record. The gain is the winner's over IREE's default."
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

    @property
    def best(self) -> float | None:
        return self.seconds(self.configs[2])

    @property
    def estimate(self) -> float:
        return float(self.entry["candidates"][0]["estimate"] or 0)

    def seconds(self, config: str | None) -> float | None:
        is_right = config is not None and config not in self.history.failures
        return self.history.ranking.get(config or "") if is_right else None

    def cell(self, config: str | None) -> str:
        if not (seconds := self.seconds(config)):
            return "failed" if config in self.history.all_failures else "-"
        return f"{duration(seconds)} ±{self.history.spreads.get(config or '', 0) / 2:.0%}"


def table(measured: Sequence[Measured], situations: Sequence[str], card: str) -> str:
    by_cost = sorted(measured, key=lambda each: -sum(each.entry["launches"]) * (each.best or 0))
    rows, notes = [_HEADER, *map(_row, by_cost)], []
    for place, sizes in enumerate(situations):
        launched = [(each, count) for each in measured if (count := each.entry["launches"][place])]
        timed = [(each, count) for each, count in launched if each.best]
        title = f"sum at {sizes}" if any(each.entry["size"] for each in measured) else "sum"
        rows.append(_sum_row(title, timed))
        if left_out := len(launched) - len(timed):
            notes.append(f"The {title} leaves out {counted(left_out, 'dispatch')} without a time.")
    if any(each.best and not all(map(each.seconds, each.configs)) for each in measured):
        notes.append("Where a column has no time, its sum takes the winner's.")
    return "\n".join([columns(rows), "", f"Measured on {printable(card)}. {_LEGEND}", *notes])


def _row(each: Measured) -> tuple[str, ...]:
    default, pick, winner = each.configs
    return (
        printable(each.entry["name"]),
        "/".join(map(str, each.entry["launches"])),
        each.cell(default),
        each.cell(pick),
        _time(each.estimate),
        each.cell(winner),
        _gain(each.seconds(default), each.best),
    )


def _sum_row(title: str, timed: Sequence[tuple[Measured, int]]) -> tuple[str, ...]:
    default, pick, winner = (sum(_times(timed, column)) for column in range(3))
    estimate = sum(count * each.estimate for each, count in timed)
    launches = str(sum(count for _, count in timed))
    return title, launches, *map(_time, (default, pick, estimate, winner)), _gain(default, winner)


def _time(seconds: float) -> str:
    return duration(seconds) if seconds else "-"


def _times(timed: Sequence[tuple[Measured, int]], column: int) -> Iterator[float]:
    for each, count in timed:
        yield count * (each.seconds(each.configs[column]) or each.best or 0)


def _gain(default: float | None, winner: float | None) -> str:
    return f"{default / winner:.2f}x" if default and winner else "-"

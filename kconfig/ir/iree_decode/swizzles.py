"""The swizzles of promoted operands. The search writes none, so only a stated config has any."""

from collections.abc import Iterator

from kconfig.ir.fields import Record
from kconfig.ir.iree_decode.config import IreeConfig
from kconfig.schedule import rules
from kconfig.schedule.judge import findings
from kconfig.schedule.rules import Finding
from kconfig.schedule.schedule import Case
from kconfig.schedule.strategies.tile_and_fuse import TileAndFuse


def swizzle_faults(config: IreeConfig, case: Case | None) -> Iterator[Finding]:
    types = config.lowering.entries.named.get("promotion_types")
    records = (t for t in (types if isinstance(types, list) else ()) if isinstance(t, Record))
    swizzles = [swizzle for each in records if (swizzle := each.record("swizzle"))]
    yield from dict.fromkeys(filter(None, map(_malformed, swizzles)))
    if not swizzles or not case or not isinstance(case.schedule.strategy, TileAndFuse):
        return
    if any(finding.rule.final for finding in findings(case)):
        return
    # IREE pads no row where the padded buffers would not fit.
    plain, padded = case.schedule.strategy.shared_bytes(case)
    if plain < padded <= case.target.shared_bytes:
        yield Finding(
            rules.SWIZZLE_PADDING,
            "IREE 3.14 cannot compile a swizzle on a buffer whose rows it pads: set "
            "no_reduce_shared_memory_bank_conflicts = true in gpu_pipeline_options",
        )


def _malformed(swizzle: Record) -> Finding | None:
    numbers = [each for each in swizzle.positional if isinstance(each, int)]
    row, access, stride, per_phase = (*numbers, 0, 0, 0, 0)[:4]
    if min(row, access) < 1 or row % access:
        problem = "its access width must divide its row width"
    elif stride % row:
        problem = "its row width must divide its row stride"
    elif per_phase > row // access:
        problem = "it has more rows in a phase than accesses in a row"
    else:
        return None
    listed = ", ".join(map(str, numbers))
    return Finding(rules.MALFORMED_CONFIG, f"IREE refuses {swizzle.name}<{listed}>: {problem}")

"""The time of IREE's code for reductions, norms, matvecs and elementwise ops.

These use little twice, so what counts is the sectors that their loads and stores touch, how many
units share that work, and how often a thread waits for memory. No times were measured for them:
the sectors are checked against the emulator's count.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kconfig.kernel.accesses import Access, accesses
from kconfig.kernel.nest import Operand
from kconfig.kernel.roles import Kind
from kconfig.schedule.arrays import Floats, Ints, Sizes, any_of, ceil_div, minimum, product, where
from kconfig.schedule.copies import WIDEST_LOAD_BITS
from kconfig.search.cost.model import (
    CACHE_BYTES_PER_CYCLE,
    EXCHANGE_CYCLES,
    MEMORY_LATENCY_CYCLES,
    SETUP_INSTRUCTIONS,
    STEP_INSTRUCTIONS,
    Estimate,
)
from kconfig.search.cost.traffic import line_bytes, unique_bytes

_SECTOR_BITS = 256
"""The least that a cache moves."""
_ACCESS_INSTRUCTIONS = 4
"""A load or store with its address. A mask takes as many again."""
_DEPENDENT_CYCLES = 8
"""Between two instructions of one subgroup, where the second needs the first."""
_WASTE_POWER = 2
"""A needless sector costs twice: it is moved, and it displaces another from the cache."""
_IDLE_POWER = 1 / 8
"""Half the units cost 9%, which decides where the busiest unit has the same work either way."""
_WIDE_LOADS = {True: (WIDEST_LOAD_BITS, 1), False: (64, 1 / 4)}
"""For a matvec and for other ops: the bits that keep enough in flight, and the power by which
fewer count. Elsewhere single f16s cost 41%, more than the further subgroups that they allow."""


@dataclass(frozen=True)
class _Traffic:
    """Of one workgroup, over all its steps."""

    sectors: Floats
    needed: Floats
    """The sectors that would do if each were used whole."""
    narrow: Floats
    """The needed sectors, each counted as often as its loads are too narrow."""
    line_bytes: Floats
    instructions: Floats
    """Of one thread."""


class StreamingEstimate(Estimate):
    @cached_property
    def resources(self) -> dict[str, Floats]:
        lanes = self.per_unit * self.subgroups * self.plan.subgroup_size
        cycles = {
            "arithmetic": lanes * self._instructions / self.plan.target.vector_fma_per_clock,
            "local loads": self.per_unit * self._traffic.sectors,  # A sector a cycle.
            "cache traffic": self.per_unit * self._traffic.line_bytes / CACHE_BYTES_PER_CYCLE,
            "latency": np.ceil(self.per_unit / self.together) * self._alone,
        }
        return {name: self.seconds_of(each) for name, each in cycles.items()}

    @property
    def sectors(self) -> Floats:
        """As the emulator counts them: those of each load and store of each subgroup."""
        return self._traffic.sectors * self.workgroups

    @cached_property
    def on_chip(self) -> Floats:
        *busy, waiting = self.resources.values()
        seconds: Floats = np.hypot(sum(busy), waiting)
        return seconds

    @cached_property
    def penalties(self) -> dict[str, Floats]:
        plan, tiling, traffic = self.plan, self.plan.tiling, self._traffic
        nest = tiling.nest
        shared = nest.parallel_loops if tiling.loops_over_edges else range(nest.rank)
        usable = min(nest.planned_count(shared) / plan.subgroup_size, 1)
        excess = traffic.sectors / traffic.needed
        if is_matvec := plan.kernel.kind is Kind.CONTRACTION:  # Its vector may be loaded too often.
            once = unique_bytes(plan.kernel) * plan.kernel.parts * 8 / _SECTOR_BITS
            excess = excess * np.maximum(traffic.needed * self.workgroups / once, 1)
        return super().penalties | {
            "idle lanes": np.maximum(usable * plan.threads / product(tiling.workers), 1),
            "narrow loads": (traffic.narrow / traffic.needed) ** _WIDE_LOADS[is_matvec][1],
            "needless traffic": excess**_WASTE_POWER,
            "idle compute units": self._idleness**_IDLE_POWER,
        }

    @cached_property
    def _idleness(self) -> Floats:
        """How many times more units and SIMDs the op has work for than the schedule uses."""
        plan, nest, units = self.plan, self.plan.tiling.nest, self.plan.target.planned_compute_units
        results = plan.kernel.parts * nest.planned_count(nest.parallel_loops)
        row = min(nest.planned_count(nest.reduction_loops), plan.target.max_threads)
        simds = min(units * plan.target.simds_per_unit, ceil_div(results * row, plan.subgroup_size))
        by_units = np.maximum(min(units, results) / self.workgroups, 1)
        idleness: Floats = by_units * np.maximum(simds / self.workgroups / self.subgroups, 1)
        return idleness

    @property
    def _alone(self) -> Floats:
        """The cycles of one subgroup that has its unit to itself."""
        passes = 1 + len(self.plan.kernel.row_passes)
        loads = (1 + (self.steps > 1) * (passes * self.steps - 1)) * MEMORY_LATENCY_CYCLES
        return loads + self._exchanges * EXCHANGE_CYCLES + self._instructions * _DEPENDENT_CYCLES

    @cached_property
    def _exchanges(self) -> Floats:
        """The rounds in which threads add up their partial results."""
        kernel, tiling = self.plan.kernel, self.plan.tiling
        sharing = product(tiling.workers[loop] for loop in tiling.nest.reduction_loops)
        reductions = sum(bool(op.reduction_loops) for op in (kernel.root, *kernel.fused))
        is_in_each_step = not tiling.keeps_partial_sums
        rounds: Floats = np.log2(1.0 * sharing) * reductions * self.steps**is_in_each_step
        return rounds

    @cached_property
    def _instructions(self) -> Floats:
        """Of one thread."""
        kernel, tiling = self.plan.kernel, self.plan.tiling
        nest, ops = tiling.nest, (kernel.root, *kernel.fused)
        loops = tuple(range(nest.rank)), *kernel.fused_loops
        count = SETUP_INSTRUCTIONS + self.steps * STEP_INSTRUCTIONS + self._traffic.instructions
        for op, own in zip(ops, loops, strict=True):
            is_stepped = any(loop in nest.reduction_loops for loop in own)
            points = product(tiling.share[loop] for loop in own if loop is not None)
            count = count + len(op.body.steps) * points * self.steps**is_stepped
        results = product(tiling.share[loop] for loop in nest.parallel_loops)
        return count + 2 * self._exchanges * results

    @cached_property
    def _lanes(self) -> Sizes:
        """For each loop, the threads along it that one subgroup has."""
        tiling, left = self.plan.tiling, self.plan.subgroup_size + 0 * self.plan.threads
        lanes: dict[int, Ints] = {}
        for loop in reversed(tiling.order):
            fitting = minimum if tiling.loops_over_edges else np.gcd
            lanes[loop] = fitting(tiling.workers[loop], left)
            left = ceil_div(left, lanes[loop])
        return tuple(lanes[loop] for loop in range(tiling.nest.rank))

    @cached_property
    def _traffic(self) -> _Traffic:
        each = [self._traffic_of(access) for access in accesses(self.plan.kernel)]
        return _Traffic(
            sum((one.sectors for one in each), 1e-9),  # An op may touch no memory at all.
            sum((one.needed for one in each), 1e-9),
            sum((one.narrow for one in each), 1e-9),
            sum(one.line_bytes for one in each),
            sum(one.instructions for one in each),
        )

    def _traffic_of(self, access: Access) -> _Traffic:
        tiling, operand, lanes = self.plan.tiling, access.operand, self._lanes
        loops, bits = operand.loops, max(operand.element.bits, 8 * (operand.element.bits == 1))
        is_stepped = any(loop in tiling.nest.reduction_loops for loop in loops)
        # Within a single step, the passes share what the first has loaded.
        times = self.steps * access.passes ** (self.steps > 1) if is_stepped else 1.0
        width = self._width(operand)
        last, stride = operand.indices[-1].terms[-1] if loops else (None, 1)
        issues = times * product(tiling.share[loop] for loop in loops) / width
        across = 1 if last is None else lanes[last]
        span = width if last is None else (across - 1) * tiling.vector[last] * abs(stride) + width
        in_row = minimum(ceil_div(span * bits, _SECTOR_BITS), across)
        rows = product(lanes[loop] for loop in loops if loop != last)
        inside: Floats = 1.0  # Masked lanes touch nothing.
        for loop in loops:
            covered = tiling.planned_trips(loop) * tiling.tile[loop]
            inside = inside * tiling.nest.planned_extents[loop] / covered
        subgroups = self.subgroups
        if access.is_store:  # Of those that share a result, one stores it.
            subgroups = product(ceil_div(tiling.workers[loop], lanes[loop]) for loop in loops)
        touches = issues * subgroups * inside
        needed = np.maximum(rows * across * width * bits / _SECTOR_BITS, 1)
        is_masked = any_of(map(tiling.needs_mask, loops))
        is_along_row = last in tiling.nest.reduction_loops and not tiling.loops_over_edges
        parallel = {d for d in tiling.nest.parallel_loops if tiling.nest.planned_extents[d] > 1}
        is_cached = parallel and parallel.isdisjoint(loops)  # As a matvec's vector is.
        wide, _ = _WIDE_LOADS[self.plan.kernel.kind is Kind.CONTRACTION]
        shortfall = np.maximum(wide / (width * bits), 1) if is_along_row and not is_cached else 1
        return _Traffic(
            touches * rows * in_row,
            touches * needed,
            touches * needed * shortfall,
            times * inside * line_bytes(self.plan, operand),
            issues * _ACCESS_INSTRUCTIONS * (1 + is_masked),
        )

    def _width(self, operand: Operand) -> Ints:
        """Elements in one access. IREE takes them singly where a row may end among them."""
        tiling = self.plan.tiling
        if not operand.indices or (loop := operand.indices[-1].plain_loop) is None:
            return 1
        vector, extent = tiling.vector[loop], tiling.nest.extents[loop]
        is_cut = tiling.needs_mask(loop)
        if extent and not tiling.loops_over_edges:
            is_cut = is_cut & (extent % vector != 0)
        widest = max(WIDEST_LOAD_BITS // max(operand.element.bits, 4), 1)
        return where(is_cut, 1, minimum(vector & -vector, widest))

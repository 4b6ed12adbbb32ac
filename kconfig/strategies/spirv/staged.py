"""The matmul pipelines that copy each step's inputs to shared memory.

In MatmulPromoteVectorize threads share the tile, and in CooperativeMatrixVectorize subgroups.
Either way x follows the columns and y the rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import LoopNest
from kconfig.kernel.roles import matmul_of
from kconfig.schedule import rules, structure
from kconfig.schedule.arrays import Array, Ints, Sizes, any_of, ceil_div, maximum, product, total
from kconfig.schedule.fields import Record
from kconfig.schedule.iree_kernel import in_iree
from kconfig.schedule.launch_rules import surplus_threads, whole_subgroups
from kconfig.schedule.ownership import Ownership
from kconfig.schedule.rules import Verdict, defect_if
from kconfig.schedule.schedule import LaunchPlan, Schedule, Strategy
from kconfig.schedule.structure import StructureError
from kconfig.schedule.tiling import Tiling, region, region_elements, stated_tiles
from kconfig.strategies.common.config import ConfigRecords, UncheckableError
from kconfig.strategies.common.intrinsic_rules import element_types
from kconfig.strategies.common.options import combinations, is_wide_product, keep, per_loop
from kconfig.strategies.spirv import coverage
from kconfig.strategies.spirv.layout import block_ownership, block_tiling, check_loop_limit
from kconfig.strategies.spirv.levels import lowering_config, read_levels, translation_info
from kconfig.targets.intrinsics import Intrinsic, cooperative_matrix
from kconfig.targets.target import ConfigFormat, Target

_COPY_BITS = 128
"""What a thread copies at once, and what IREE pads each row by against bank conflicts."""
_TILES = 16, 32, 64, 128, 256
_STEPS = 8, 16, 32, 64
_THREAD_SIDES = 4, 8
"""As in IREE's own configs."""
_THREAD_COUNTS = 64, 256
"""The least and the most. One subgroup alone gains nothing from staging."""
_SUBGROUP_COUNTS = 1, 2, 4
_MOST_MATRICES = 8
"""Results of one subgroup, as in IREE's own configs for AMD."""
_USUAL_MATRIX = (16, 16, 16), "f16"
"""The shape and input type that the drivers of both AMD and NVIDIA offer."""


@dataclass(frozen=True)
class _Staged(Strategy):
    format = ConfigFormat.SPIRV

    tile: Sizes
    """Elements per workgroup, or on the reduction loop per step."""
    pipeline_depth: int
    store_stage: int

    def _bytes(self, plan: LaunchPlan, buffers: int, result: bool) -> tuple[Ints, Ints]:
        nest, tile = plan.kernel.root, plan.tiling.tile
        held = [*((o, buffers) for o in nest.inputs), (nest.outputs[0], int(result))]
        plain = total(n * region_elements(o, tile) * o.element.bytes for o, n in held)
        rows = total(n * product(region(o, tile)[:-1]) for o, n in held)
        return plain, plain + rows * _COPY_BITS // 8


@dataclass(frozen=True)
class MatmulPromoteVectorize(_Staged):
    name = "MatmulPromoteVectorize"

    threads: tuple[Ints, Ints]
    """On x and y. They are no part of the list, but decide each thread's block."""

    def tiling(self, kernel: Kernel) -> Tiling:
        nest = kernel.root
        pairs = zip(reversed(nest.parallel_loops), self.threads, strict=False)
        block = {d: ceil_div(maximum(self.tile[d], 1), maximum(n, 1)) for d, n in pairs}
        return block_tiling(nest, self.tile, per_loop(nest.rank, block, 0), staged=(0, 1))

    def shared_bytes(self, plan: LaunchPlan) -> tuple[Ints, Ints]:
        spare = 0 if self.store_stage else 1
        return self._bytes(plan, max(self.pipeline_depth, 1) + spare, False)

    def ownership(self, plan: LaunchPlan) -> tuple[Ownership, ...]:
        return block_ownership(plan)

    def with_workgroup_size(self, size: Sizes) -> Strategy:
        return replace(self, threads=(size[0], size[1]))


@dataclass(frozen=True)
class CooperativeMatrixVectorize(_Staged):
    name = "CooperativeMatrixVectorize"

    subgroup: Sizes
    matrix: Intrinsic

    def tiling(self, kernel: Kernel) -> Tiling:
        tiling = block_tiling(kernel.root, self.tile, self.subgroup, staged=(0, 1))
        return replace(tiling, intrinsic=self.matrix)

    def shared_bytes(self, plan: LaunchPlan) -> tuple[Ints, Ints]:
        """A consumer that matrices cannot compute gets the result through shared memory."""
        consumers = (op for op in plan.kernel.fused if not op.is_fill)
        steps = (step.name.removeprefix("arith.") for op in consumers for step in op.body.steps)
        stages = any(not name.startswith(_ON_MATRICES) for name in steps)
        return self._bytes(plan, self.pipeline_depth + 1, stages)

    def ownership(self, plan: LaunchPlan) -> tuple[Ownership, ...]:
        """The driver decides which lane holds what, so a subgroup's first lane stands for it."""
        (owners,) = block_ownership(plan)
        return (replace(owners, threads=owners.threads * plan.subgroup_size % int(plan.threads)),)


_ON_MATRICES = "add", "sub", "div", "neg", "mulf", "trunc", "ext", "fpto", "sitofp", "uitofp"
"""The starts of the ops in IREE's isCooperativeMatrixFusable."""


def encode_promoted(schedule: Schedule, strategy: MatmulPromoteVectorize) -> ConfigRecords:
    return ConfigRecords(_translation(schedule, strategy), lowering_config(strategy.tile))


def encode_cooperative(schedule: Schedule, strategy: CooperativeMatrixVectorize) -> ConfigRecords:
    *tile, step = strategy.tile
    native = (*[1] * (len(tile) - 2), *strategy.matrix.shape)
    lowering = lowering_config(tuple(tile), strategy.subgroup, (*[0] * len(tile), step), native)
    return ConfigRecords(_translation(schedule, strategy), lowering)


def _translation(schedule: Schedule, strategy: _Staged) -> Record:
    depth, stage = strategy.pipeline_depth, strategy.store_stage
    return translation_info(schedule, pipeline_depth=depth, store_stage=stage)


def decode_promoted(config: ConfigRecords, kernel: Kernel, target: Target) -> Strategy:
    depth, stage = _pipelining(config, kernel)
    (tile,) = read_levels(config.lowering, kernel.root, ["workgroup"], config.described_loops)
    x, y, _ = structure.workgroup_size(config.launch) or (1, 1, 1)
    return MatmulPromoteVectorize(tile, depth, stage, (x, y))


def decode_cooperative(config: ConfigRecords, kernel: Kernel, target: Target) -> Strategy:
    nest, (depth, stage) = kernel.root, _pipelining(config, kernel)
    names = "workgroup", "subgroup", "reduction", "matrix"
    tile, subgroup, steps, native = read_levels(
        config.lowering, nest, names, config.described_loops
    )
    offered = _matrices(nest, target)
    if not (matrix := next((each for each in offered if each.shape == native[-3:]), None)):
        shapes = " and ".join(dict.fromkeys(str(list(each.shape)) for each in offered)) or "none"
        message = f"the device has no cooperative matrix of {list(native[-3:])} for these types"
        raise StructureError(rules.INTRINSIC_TARGET, f"{message}; it has {shapes}")
    stated = stated_tiles(nest, tile, steps)
    return CooperativeMatrixVectorize(stated, depth, stage, (*subgroup[:-1], 0), matrix)


def _pipelining(config: ConfigRecords, kernel: Kernel) -> tuple[int, int]:
    depth, stage = (
        structure.integer(config.settings, k) for k in ("pipeline_depth", "store_stage")
    )
    if depth is None or depth < 0 or stage not in (0, 1):
        message = (
            f"{config.pipeline} needs settings such as {{pipeline_depth = 1, store_stage = 1}}"
        )
        raise StructureError(rules.MALFORMED_CONFIG, message)
    if not _is_plain_matmul(kernel.root) or coverage.strays(kernel):
        raise UncheckableError(f"kconfig models {config.pipeline} only on loops (batch,) M, N, K")
    return depth, stage


def _is_plain_matmul(nest: LoopNest) -> bool:
    matmul, last = matmul_of(nest), tuple(range(nest.rank))[-3:]
    if not matmul or nest.rank > 4 or not all(operand.is_plain for operand in nest.operands):
        return False
    is_ordered = nest.outputs[0].loops == nest.parallel_loops
    return is_ordered and matmul.inner_loops == last and nest.reduction_loops == last[-1:]


def _matrices(nest: LoopNest, target: Target) -> list[Intrinsic]:
    matmul = matmul_of(nest)
    known = filter(None, (cooperative_matrix(n, target.subgroup_size) for n in target.intrinsics))
    return [each for each in known if matmul and each.types == element_types(matmul)]


def check_promoted(plan: LaunchPlan, strategy: MatmulPromoteVectorize) -> Iterator[Verdict]:
    tiling = plan.tiling
    rows = (region(each, tiling.tile)[-1] * each.element.bits for each in tiling.nest.inputs)
    is_narrow = any_of(bits % _COPY_BITS != 0 for bits in rows)
    yield defect_if("narrow-copy-rows", is_narrow, tile=list(tiling.tile), bits=_COPY_BITS)
    yield surplus_threads(plan, product(tiling.workers))
    yield from _check_copies(plan)
    yield from check_loop_limit(plan, [tiling.trips(tiling.nest.rank - 1)])


def check_cooperative(plan: LaunchPlan, strategy: CooperativeMatrixVectorize) -> Iterator[Verdict]:
    tiling, shape = plan.tiling, strategy.matrix.shape
    pieces = (*strategy.subgroup[-3:-1], tiling.tile[-1])
    yield whole_subgroups(plan)
    tile = list(tiling.tile[-3:])
    is_uneven = any_of(map(tiling.is_ragged, range(tiling.nest.rank)[-3:]))
    for side, piece, size in zip(shape, pieces, tile, strict=True):
        is_uneven = is_uneven | (piece < 1) | (piece % side != 0) | (size % maximum(piece, 1) != 0)
    yield defect_if(
        "uneven-matrix-tiles", is_uneven, shape=list(shape), pieces=list(pieces), tile=tile
    )
    needed = [
        tiling.workers[-2] * plan.subgroup_size,
        tiling.workers[-3],
        product(tiling.workers[:-3]),
    ]
    yield rules.THREAD_COVERAGE.broken_if(
        any_of(a != b for a, b in zip(plan.schedule.workgroup_size, needed, strict=True)),
        "workgroup_size is {size}, but subgroup tiles of {pieces} need {needed}: x counts the "
        "lanes along a row, and y the rows of subgroups",
        size=list(plan.schedule.workgroup_size),
        pieces=list(pieces[:2]),
        needed=needed,
    )
    yield from _check_copies(plan)


def _check_copies(plan: LaunchPlan) -> Iterator[Verdict]:
    tiling = plan.tiling
    yield rules.USELESS_STAGING.broken_if(
        not plan.target.fast_shared_memory,
        "{name} stages its inputs, but the device's shared memory is ordinary cached RAM: the "
        "copies gain nothing",
        name=plan.schedule.strategy.name,
    )
    is_ragged = any_of(map(tiling.needs_mask, range(tiling.nest.rank)))
    yield defect_if("ragged-staged-tile", is_ragged, tile=list(tiling.tile))


def promoted_candidates(kernel: Kernel, target: Target) -> Iterator[Schedule]:
    nest = kernel.root
    if not _can_stage(kernel, target) or nest.inputs[0].element.name not in ("f16", "f32"):
        return
    m, n, k, rows, columns = combinations(_TILES, _TILES, _STEPS, _THREAD_SIDES, _THREAD_SIDES)
    x, y = n // columns, m // rows
    least, most = _THREAD_COUNTS
    fits = (x * y >= max(least, 2 * target.subgroup_size)) & (x * y <= most)
    m, n, k, x, y = keep(fits & _is_copied_evenly(nest, _tile(nest, m, n, k), x * y), m, n, k, x, y)
    yield Schedule((x, y, 1), None, MatmulPromoteVectorize(_tile(nest, m, n, k), 1, 1, (x, y)))


def cooperative_candidates(kernel: Kernel, target: Target) -> Iterator[Schedule]:
    nest, lanes = kernel.root, target.subgroup_size
    usual = (m for m in _matrices(nest, target) if (m.shape, m.types[0]) == _USUAL_MATRIX)
    matrix = next(usual, None)
    # What a consumer broadcasts, IREE cannot load as a matrix.
    result = nest.outputs[0]
    others = (o for op in kernel.fused if not op.is_fill for o in op.operands)
    if not (matrix and _can_stage(kernel, target)) or any(
        o.indices != result.indices for o in others
    ):
        return
    m, n, k, x, y = combinations(_TILES, _TILES, _STEPS[1:], _SUBGROUP_COUNTS, _SUBGROUP_COUNTS)
    fits = m * n <= x * y * _MOST_MATRICES * matrix.shape[0] * matrix.shape[1]
    fits &= _is_copied_evenly(nest, _tile(nest, m, n, k), x * y * lanes)
    m, n, k, x, y = keep(
        fits & (m >= y * matrix.shape[0]) & (n >= x * matrix.shape[1]), m, n, k, x, y
    )
    subgroup = _tile(nest, m // y, n // x, 0)
    strategy = CooperativeMatrixVectorize(_tile(nest, m, n, k), 0, 0, subgroup, matrix)
    yield Schedule((x * lanes, y, 1), lanes, strategy)


def _can_stage(kernel: Kernel, target: Target) -> bool:
    nest = kernel.root
    is_known = not coverage.why_no_candidates(kernel) and None not in nest.extents
    is_alone = not (kernel.row_passes or in_iree(kernel).is_fusion_open)
    is_matmul = _is_plain_matmul(nest) and is_wide_product(nest)
    return (
        target.fast_shared_memory
        and kernel.starts_from_fill
        and is_known
        and is_alone
        and is_matmul
    )


def _tile(nest: LoopNest, m: Ints, n: Ints, k: Ints) -> Sizes:
    return (*[1] * (nest.rank - 3), m, n, k)


def _is_copied_evenly(nest: LoopNest, tile: Sizes, threads: Array) -> Array:
    """Whether the tiles divide their loops, and all threads copy whole vectors of each input."""
    even = np.ones(threads.shape, bool)
    for extent, size in zip(nest.extents, tile, strict=True):
        even &= (extent or 1) % size == 0
    for operand in nest.inputs:
        vector, shape = _COPY_BITS // operand.element.bits, region(operand, tile)
        even &= (shape[-1] % vector == 0) & (product(shape) % (vector * threads) == 0)
    return even

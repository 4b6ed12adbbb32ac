"""The ops that IREE is known to build wrong when it chooses the config itself.

Its choices are in LLVMGPU/KernelConfig.cpp. This follows only those that the rules refuse.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from kconfig.kernel.implicit_gemm import implicit_gemm
from kconfig.kernel.kernel import Kernel, Requests
from kconfig.kernel.nest import Form, LoopNest
from kconfig.kernel.roles import Matmul, matmul_of, window_loops
from kconfig.schedule.defects import Defect, catalogue
from kconfig.schedule.rules import Ground
from kconfig.schedule.schedule import LaunchPlan, Schedule
from kconfig.strategies.common.intrinsic_rules import fitting_intrinsics
from kconfig.strategies.judge import verdicts
from kconfig.strategies.tile_and_fuse.strategy import TileAndFuse
from kconfig.targets.target import Target

_SKINNY = 4
"""With so few rows or columns, a product is treated as a reduction."""
_FALLBACKS = {64: ((64, 128), (1, 8)), 32: ((32, 128), (1, 16))}
"""By subgroup size: the tile and each thread's piece, where no better matmul config applies."""
_FEW_ROWS = 32
"""For more rows, IREE's BaseDistribute takes several subgroups where they have fewer lanes."""
_AS_DEFAULT = {
    "mma-sync-loop-order": "default-loop-order",
    "dynamic-fill-layout": "default-fill-layout",
    "gathered-patch-order": "default-patch-order",
}
"""The entries whose reproducers reach these defects without a config."""


def defect_of_default(kernel: Kernel, target: Target, is_dispatch: bool) -> Defect | None:
    if target.is_spirv:
        name = _spirv_defect(kernel, target.subgroup_size)
    else:
        name = _llvmgpu_defect(kernel, target, is_dispatch)
    return catalogue()[_AS_DEFAULT.get(name, name)] if name else None


def _spirv_defect(kernel: Kernel, lanes: int) -> str | None:
    """IREE takes BaseDistribute for a count of rows that is no multiple of the lanes."""
    from kconfig.strategies.spirv.coverage import reorders_rows, stores_across_rows

    nest = kernel.root
    if not reorders_rows(kernel):
        return None
    rows = [nest.extents[loop] for loop in nest.parallel_loops]
    if None not in rows and (count := prod(filter(None, rows))) % lanes:
        return "default-row-race" if lanes < _FEW_ROWS < count else None
    has_vectors = (nest.extents[nest.reduction_loops[-1]] or 0) % (2 * lanes) == 0
    return "default-row-store" if has_vectors and stores_across_rows(kernel) else None


def _llvmgpu_defect(kernel: Kernel, target: Target, is_dispatch: bool) -> str | None:
    nest = kernel.root
    if nest.form is not Form.STRUCTURED or not nest.reduction_loops:
        return None
    if not is_dispatch:
        loops = (*nest.parallel_loops, *nest.reduction_loops)
        nest = nest.with_loops([loop for loop in loops if nest.extents[loop] != 1])
    if _mixes_channel_loops(nest, target):
        return "gathered-patch-order"
    formed = replace(kernel, root=nest, requests=Requests())
    for strategy in _defaults(formed, target):
        schedule = Schedule((target.subgroup_size, 1, 1), target.subgroup_size, strategy)
        for verdict in verdicts(LaunchPlan(formed, target, schedule)):
            if verdict.rule.ground is Ground.MISCOMPILED and verdict.defect and verdict.broken:
                return verdict.defect.name
    return None


def _mixes_channel_loops(nest: LoopNest, target: Target) -> bool:
    """With several, for which kconfig has no implicit GEMM, only two orders of a filter work."""
    matmul, windows = matmul_of(nest), window_loops(nest)
    if not (matmul and matmul.n and windows) or len(nest.reduction_loops) - len(windows) < 2:
        return False
    image, weights = ([d for d in each.loops if d in nest.reduction_loops] for each in nest.inputs)
    is_gemm = None not in nest.extents and bool(fitting_intrinsics(matmul, target))
    return is_gemm and weights not in (image, sorted(image, key=windows.__contains__))


def _defaults(kernel: Kernel, target: Target) -> Iterator[TileAndFuse]:
    nest = kernel.root
    matmul = matmul_of(nest)
    parallel, reduced = _ones(nest)
    if windows := window_loops(nest):
        intrinsics = fitting_intrinsics(matmul, target) if matmul and matmul.n else []
        if intrinsics and None not in nest.extents and (gemm := implicit_gemm(nest)):
            parallel, reduced = _ones(gemm)
            yield TileAndFuse(
                parallel, reduced, parallel, intrinsics[0], (0, 1), implicit_gemm=True
            )
        elif not intrinsics:
            whole = tuple(0 if d in windows else step for d, step in enumerate(reduced))
            last = nest.parallel_loops[-1:]
            tile = tuple(target.subgroup_size if d in last else n for d, n in enumerate(parallel))
            yield TileAndFuse(tile, whole, parallel)
    elif matmul and matmul.inner_loops and _is_matrix(matmul, nest):
        if nest.extents[matmul.k[-1]] is not None:
            for intrinsic in fitting_intrinsics(matmul, target)[:1]:
                yield TileAndFuse(parallel, reduced, parallel, intrinsic, promoted=(0, 1))
        elif not any(
            op.outputs[0].tensor == each.tensor for op in kernel.fused for each in nest.inputs
        ):
            last = nest.parallel_loops[-2:]
            tile, piece = (
                tuple(dict(zip(last, sizes, strict=True)).get(d, n) for d, n in enumerate(parallel))
                for sizes in _FALLBACKS[target.subgroup_size]
            )
            yield TileAndFuse(tile, reduced, piece)


def _ones(nest: LoopNest) -> tuple[tuple[int, ...], ...]:
    """Tiles of 1 on the parallel loops, and on the reduction loops."""
    kinds = nest.parallel_loops, nest.reduction_loops
    return tuple(tuple(int(loop in kind) for loop in range(nest.rank)) for kind in kinds)


def _is_matrix(matmul: Matmul, nest: LoopNest) -> bool:
    sides = ([nest.extents[loop] for loop in side] for side in (matmul.m, matmul.n))
    return all(sizes[-1] is not None and prod(filter(None, sizes)) > _SKINNY for sizes in sides)

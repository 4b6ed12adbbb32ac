"""The ops that IREE 3.14 is known to build wrong when it chooses the config itself.

Its choices are in LLVMGPU/KernelConfig.cpp. This follows only those that the rules refuse.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from kconfig.kernel.implicit_gemm import implicit_gemm
from kconfig.kernel.kernel import Kernel, Requests
from kconfig.kernel.nest import Form, LoopNest
from kconfig.kernel.roles import Matmul, matmul_of, window_loops
from kconfig.schedule.rules import Finding, Ground
from kconfig.schedule.schedule import LaunchPlan, Schedule
from kconfig.strategies.common.intrinsic_rules import fitting_intrinsics
from kconfig.strategies.judge import verdicts
from kconfig.strategies.tile_and_fuse.strategy import TileAndFuse
from kconfig.targets.target import Target

_SKINNY = 4
"""With so few rows or columns, a product is treated as a reduction."""
_FALLBACKS = {64: ((64, 128), (1, 8)), 32: ((32, 128), (1, 16))}
"""By subgroup size: the tile and each thread's piece, where no better matmul config applies."""


def fault_of_default(kernel: Kernel, target: Target, is_dispatch: bool) -> Finding | None:
    nest = kernel.root
    if nest.form is not Form.STRUCTURED or not nest.reduction_loops:
        return None
    if not is_dispatch:
        loops = (*nest.parallel_loops, *nest.reduction_loops)
        nest = nest.with_loops([loop for loop in loops if nest.extents[loop] != 1])
    formed = replace(kernel, root=nest, requests=Requests())
    for strategy in _defaults(formed, target):
        schedule = Schedule((target.subgroup_size, 1, 1), target.subgroup_size, strategy)
        for verdict in verdicts(LaunchPlan(formed, target, schedule)):
            if verdict.rule.ground is Ground.MISCOMPILED and verdict.broken:
                return verdict.finding()
    return None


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

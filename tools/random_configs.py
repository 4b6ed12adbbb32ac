"""Seeded random programs with hand-written configs, drawn without the search or the rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from random import Random
from typing import Any, TypeVar

from kconfig.targets.intrinsics import Intrinsic
from kconfig.targets.table import named_target
from tools import programs
from tools.programs import Size

_T = TypeVar("_T")
_Entries = dict[str, Any]
_Drawn = tuple[str, _Entries, int]
"""A program, the entries of its lowering_config, and the threads that they need."""

_TARGETS = "gfx942", "gfx942", "gfx942", "gfx950", "gfx1100", "gfx1100", "gfx1201", "sm_80", "sm_80"
_IRREGULAR_SHARE = 1 / 3
_SPOILED_SHARE = 0.25
"""Of configs that get one deliberate slip, besides those that are wrong by chance."""
_KINDS = (
    *["matmul"] * 3,
    "batch_matmul",
    *["convolution"] * 2,
    *["attention"] * 2,
    *["reduction"] * 2,
    "matvec",
    "pooling",
    "elementwise",
)


@dataclass(frozen=True)
class Sample:
    seed: int
    target: str
    kind: str
    pipeline: str
    uses_intrinsic: bool
    irregular: bool
    """Whether its shapes are unaligned or dynamic."""
    text: str


def draw(seed: int) -> Sample:
    return _Draw(seed).sample()


class _Draw:
    def __init__(self, seed: int) -> None:
        self.seed, self.random = seed, Random(seed)
        self.target = named_target(self.pick(*_TARGETS))
        self.lanes = self.target.subgroup_size
        self.irregular = self.random.random() < _IRREGULAR_SHARE
        slips = "threads", "threads", "lanes", "intrinsic", "tile", "length"
        self.slip = self.pick(*slips) if self.random.random() < _SPOILED_SHARE else ""
        self.pipeline = self.pick("VectorDistribute", "VectorDistribute", "TileAndFuse")
        self.options: list[str] = []
        self.products = ""

    def pick(self, *values: _T) -> _T:
        return self.random.choice(values)

    def sizes(self, *aligned: int, dynamic: bool = True) -> list[Size]:
        """The sizes, of which one or two are made unaligned or dynamic in an irregular sample."""
        sizes: list[Size] = list(aligned)
        for _ in range(self.pick(1, 1, 2) if self.irregular else 0):
            at = self.random.randrange(len(sizes))
            odd = aligned[at] - self.random.randrange(1, min(aligned[at], 48))
            sizes[at] = None if dynamic and self.random.random() < 0.35 else odd
        return sizes

    def intrinsic(self, *inputs: str) -> tuple[Intrinsic, tuple[str, str]]:
        """An intrinsic, and the types of an op that it suits unless that is the slip."""
        usable = [i for i in self.target.usable_intrinsics if i.types[0] == i.types[1] in inputs]
        own = self.pick(*usable)
        if self.slip == "intrinsic":
            return self.pick(*named_target(self.pick(*_TARGETS)).usable_intrinsics), own.types[1:]
        return own, own.types[1:]

    def sample(self) -> Sample:
        kind = self.pick(*_KINDS)
        program, entries, threads = getattr(self, kind)()
        if self.slip == "tile":
            at = self.random.randrange(len(entries["workgroup"]))
            entries["workgroup"][at] *= self.pick(3, 8, 16)
        if self.slip == "length":
            entries["workgroup"] = entries["workgroup"] + [0]
        if self.slip == "threads":
            threads = self.pick(threads // 2, threads * 2, threads + self.lanes // 2, 2048)
        lanes = 96 - self.lanes if self.slip == "lanes" else self.lanes
        y = self.pick(1, 1, *(n for n in (2, 4, 16) if threads % n == 0))
        z = self.pick(1, 1, 1, *(n for n in (2, 128) if threads // y % n == 0))
        lowering = _lowering_config(entries)
        options = f"#iree_gpu.pipeline_options<{', '.join(self.options)}>"
        config = (
            f"compilation_info = #iree_codegen.compilation_info<lowering_config = {lowering}, "
            f"translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline"
            f"<{self.pipeline}> workgroup_size = {[threads // y // z, y, z]} "
            f"subgroup_size = {lanes}"
            + f", {{gpu_pipeline_options = {options}}}" * bool(self.options)
            + ">>"
        )
        text = programs.with_config(program, config, self.products)
        uses_intrinsic = "mma_kind" in text
        name = self.target.name
        return Sample(self.seed, name, kind, self.pipeline, uses_intrinsic, self.irregular, text)

    def matmul(self, batch: Sequence[int] = ()) -> _Drawn:
        m, n, k = self.sizes(*(self.pick(128, 256, 384, 1024, 2048) for _ in "mnk"))
        intrinsic, types = self.intrinsic("f16", "bf16", "f32", "i8", "f8E4M3FN", "f8E4M3FNUZ")
        transposed, rank = self.pick(False, True), len(batch) + 3
        if self.pipeline == "TileAndFuse" and self.pick(False, False, True):
            program = programs.matmul(m, n, k, ("f32", "f32"), batch, transposed)
            return program, *self.thread_tiles(rank, 1, promotes=self.pick(False, True))
        program = programs.matmul(m, n, k, types, batch, transposed)
        return program, *self.matrix_tiles(intrinsic, rank, (rank - 3, rank - 2, rank - 1), 1)

    def batch_matmul(self) -> _Drawn:
        return self.matmul([self.pick(2, 12)])

    def convolution(self) -> _Drawn:
        size, channels, filters = self.sizes(self.pick(32, 64, 128), 128, 256, dynamic=False)
        assert size and channels and filters
        intrinsic, types = self.intrinsic("f16", "f32", "i8")
        stride = self.pick(1, 1, 1, 2)
        layout = self.pick("nhwc_hwcf", "nhwc_hwcf", "nhwc_fhwc", "nchw_fchw")
        program = programs.convolution(2, size, channels, filters, 3, stride, types, layout)
        first = layout == "nchw_fchw"
        if self.pipeline == "TileAndFuse":
            self.options.append("use_igemm_convolution = true")
            return program, *self.matrix_tiles(intrinsic, 5, (1 if first else 2, 3, 4), 1)
        return program, *self.matrix_tiles(intrinsic, 7, (3, 1, 4) if first else (2, 3, 6), 3)

    def attention(self) -> _Drawn:
        self.pipeline = "VectorDistribute"
        queries, keys = self.sizes(self.pick(256, 1024), self.pick(256, 1024))
        head, subgroups = self.pick(64, 64, 128), self.pick(1, 2, 4, 4, 8)
        intrinsic, types = self.intrinsic("f16", "bf16")
        m, n, k = intrinsic.shape
        transposed = m == n and self.pick(False, False, True)
        counts = [1, subgroups, 1, 1, 1]
        stages = {"qk": ([0, 1, 2, 3], [0, 1]), "pv": ([0, 1, 3, 4], [1])}
        configs = (
            f"{name}_attrs = {{lowering_config = "
            + _lowering_config(
                {
                    "mma_kind": _mma_kind(intrinsic, transposed),
                    "subgroup_basis": [counts, loops],
                    "promote_operands": promoted,
                }
            )
            + "}"
            for name, (loops, promoted) in stages.items()
        )
        self.products = f"{{{', '.join(configs)}}}"
        entries = {
            "workgroup": [1, m * subgroups * self.pick(1, 1, 2), 0, 0, self.pick(32, 64, head)],
            "reduction": [0, 0, 0, max(n, k) * self.pick(1, 2, 4), 0],
            "promote_operands": [0, 1, 2],
        }
        program = programs.attention(4, queries, keys, head, types[0])
        return program, entries, subgroups * self.lanes

    def reduction(self) -> _Drawn:
        rows, columns = self.sizes(self.pick(64, 512, 4096), self.pick(1024, 4096, 8192))
        return programs.row_sum(rows, columns, self.pick("f32", "f16")), *self.reduction_tiles(2)

    def matvec(self) -> _Drawn:
        n, k = self.sizes(self.pick(1024, 4096), self.pick(1024, 4096))
        program = programs.matmul(self.pick(1, 4), n, k, ("f16", "f32"), transposed=True)
        return program, *self.reduction_tiles(3)

    def pooling(self) -> _Drawn:
        self.pipeline = "TileAndFuse"
        size, channels = self.sizes(self.pick(32, 64), self.pick(64, 256), dynamic=False)
        assert size and channels
        layout, types = self.pick("nhwc_max", "nhwc_hwc"), ("f32", "f32")
        program = programs.convolution(2, size, channels, 0, 3, self.pick(1, 2), types, layout)
        return program, *self.thread_tiles(6, 2, steps=(1, 3))

    def elementwise(self) -> _Drawn:
        self.pipeline = "TileAndFuse"
        rows, columns = self.sizes(self.pick(128, 1024), self.pick(256, 4096))
        return programs.bias_add(rows, columns, self.pick("f32", "f16")), *self.thread_tiles(2, 0)

    def matrix_tiles(
        self, intrinsic: Intrinsic, rank: int, loops: tuple[int, int, int], reductions: int
    ) -> tuple[_Entries, int]:
        subgroups = self.pick(1, 2, 2, 4), self.pick(1, 2, 2, 4), 1
        repeats = self.pick(1, 2, 2, 4), self.pick(1, 2, 2, 4), self.pick(1, 2, 4)
        sizes = list(map(prod, zip(subgroups, repeats, intrinsic.shape, strict=True)))

        def spread(values: Sequence[int]) -> list[int]:
            return [dict(zip(loops, values, strict=True)).get(loop, 1) for loop in range(rank)]

        if self.pick(False, True):
            self.options.append("prefetch_num_stages = 2")
        workgroup, steps = _by_loop_type(spread(sizes), reductions)
        entries: _Entries = {"mma_kind": _mma_kind(intrinsic), "workgroup": workgroup}
        entries["promote_operands"] = [0, 1]
        if self.pipeline == "VectorDistribute":
            entries |= {"reduction": steps, "subgroup_basis": [spread(subgroups), [*range(rank)]]}
        else:
            entries["subgroup"], entries["reduction"] = _by_loop_type(spread(repeats), reductions)
            if self.random.random() < (0.8 if self.irregular else 0.2):
                entries["padding"] = spread(sizes)
        return entries, prod(subgroups) * self.lanes

    def thread_tiles(
        self, rank: int, reductions: int, promotes: bool = False, steps: Sequence[int] = (1, 4, 8)
    ) -> tuple[_Entries, int]:
        parallel = rank - reductions
        inner = self.pick(8, 16, 32) if parallel > 1 else self.lanes
        counts = ([1] * rank + [self.lanes * self.pick(1, 2, 4) // inner, inner])[-parallel:]
        shares = ([1] * rank + [self.pick(1, 2, 4), self.pick(1, 2, 4)])[-parallel:]
        entries: _Entries = {
            "workgroup": [a * b for a, b in zip(counts, shares, strict=True)] + [0] * reductions,
            "thread": shares + [0] * reductions,
            "reduction": [0] * parallel + [self.pick(*steps) for _ in range(reductions)],
        }
        if promotes:
            entries["promote_operands"] = [0, 1]
        return entries, prod(counts)

    def reduction_tiles(self, rank: int) -> tuple[_Entries, int]:
        if self.pipeline == "TileAndFuse":
            return self.thread_tiles(rank, 1)
        row_lanes, row_subgroups = self.pick(1, 1, 1, 4), self.pick(1, 1, 2)
        subgroups, vector = self.pick(1, 2, 4), self.pick(1, 2, 4, 8)
        outer, loops = [1] * (rank - 2), [*range(rank)]
        step = self.lanes // row_lanes * subgroups * vector * self.pick(1, 1, 2)
        entries: _Entries = {
            "workgroup": [*outer, row_lanes * row_subgroups * self.pick(1, 1, 2, 4), 0],
            self.pick(*["partial_reduction"] * 3, "reduction"): [0] * (rank - 1) + [step],
            "thread": [0] * (rank - 1) + [vector],
            "lane_basis": [[*outer, row_lanes, self.lanes // row_lanes], loops],
            "subgroup_basis": [[*outer, row_subgroups, subgroups], loops],
        }
        return entries, row_subgroups * subgroups * self.lanes


def _by_loop_type(sizes: list[int], reductions: int) -> tuple[list[int], list[int]]:
    parallel = len(sizes) - reductions
    return sizes[:parallel] + [0] * reductions, [0] * parallel + sizes[parallel:]


def _mma_kind(intrinsic: Intrinsic, transposed: bool = False) -> str:
    kind = "virtual_mma_layout" if intrinsic.virtual else "mma_layout"
    return f"#iree_gpu.{kind}<{intrinsic.name}{', col_major = true' * transposed}>"


def _lowering_config(entries: _Entries) -> str:
    return f"#iree_gpu.lowering_config<{{{', '.join(f'{k} = {v}' for k, v in entries.items())}}}>"

"""Layers that AMD's tuner has tuned on an MI300X, each as a program and the config that won."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from tools.generators import programs

DEVICE = "mi300x"
_ITERATORS = {"p": '"parallel"', "r": '"reduction"'}
_PROGRAM = """\
func.func @kernel(%lhs: {lhs}, %rhs: {rhs}) -> {narrow} {{
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : {wide}
  %init = linalg.fill ins(%zero : f32) outs(%empty : {wide}) -> {wide}
  %sums = linalg.generic {{{maps}, iterator_types = [{iterators}], {config}}}
      ins(%lhs, %rhs : {lhs}, {rhs}) outs(%init : {wide}) {{
  ^bb0(%a: bf16, %b: bf16, %sum: f32):
    %x = arith.extf %a : bf16 to f32
    %y = arith.extf %b : bf16 to f32
    %product = arith.mulf %x, %y : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  }} -> {wide}
  %room = tensor.empty() : {narrow}
  %result = linalg.generic {{{identity}, iterator_types = [{parallel}]}}
      ins(%sums : {wide}) outs(%room : {narrow}) {{
  ^bb0(%sum: f32, %unused: bf16):
    %short = arith.truncf %sum : f32 to bf16
    linalg.yield %short : bf16
  }} -> {narrow}
  return %result : {narrow}
}}
"""


@dataclass(frozen=True)
class TunedLayer:
    name: str
    family: str
    """The layer whatever its batch. A family is left out of a fit as a whole."""
    program: str
    """Without a config."""
    winner: str
    """The same with the tuner's config."""
    before_seconds: float | None
    after_seconds: float | None


def read_layers(path: Path) -> list[TunedLayer]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [_layer(row) for row in csv.DictReader(file)]


def _layer(row: dict[str, str]) -> TunedLayer:
    loops = [f"d{loop}" for loop in range(len(row["iterators"]))]
    subscripts = [each.strip().split(",") for each in row["indexing_maps"].split(";")]
    kept = loops[: len(subscripts[-1])]
    program = _PROGRAM.format(
        lhs=f"tensor<{row['lhs']}>",
        rhs=f"tensor<{row['rhs']}>",
        wide=f"tensor<{row['result']}>",
        narrow=f"tensor<{row['result'].replace('f32', 'bf16')}>",
        maps=programs.maps(loops, *subscripts),
        iterators=", ".join(_ITERATORS[letter] for letter in row["iterators"]),
        config=programs.CONFIG,
        identity=programs.maps(kept, kept, kept),
        parallel=", ".join([_ITERATORS["p"]] * len(kept)),
    )
    before, after = (
        float(row[key]) / 1e6 if row[key] else None for key in ("before_us", "after_us")
    )
    return TunedLayer(
        row["layer"],
        re.sub(r"_\d+x", "_Nx", row["layer"], count=1),
        programs.with_config(program),
        programs.with_config(program, _config(row)),
        before,
        after,
    )


def _config(row: dict[str, str]) -> str:
    """The tuner's release also promoted a padded result, which 3.14 needs no longer."""
    keys = (key for key in ("workgroup", "reduction", "subgroup", "padding") if row[key])
    lists = ", ".join(f"{key} = [{', '.join(row[key].split())}]" for key in keys)
    as_gemm = "true" if int(row["igemm"]) else "false"
    return (
        "compilation_info = #iree_codegen.compilation_info<lowering_config = "
        f"#iree_gpu.lowering_config<{{mma_kind = #iree_gpu.mma_layout<{row['intrinsic']}>, "
        f"promote_operands = [0, 1], {lists}}}>, translation_info = "
        "#iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse> "
        f"workgroup_size = [{row['threads']}, 1, 1] subgroup_size = 64, {{gpu_pipeline_options = "
        "#iree_gpu.pipeline_options<prefetch_num_stages = 2, "
        f"use_igemm_convolution = {as_gemm}>}}>>"
    )

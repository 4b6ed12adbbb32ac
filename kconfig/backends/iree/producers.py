"""Folds a dispatch's elementwise producers into the ops that read them.

IREE's SPIR-V pipelines do not tile a producer with its reduction, so no config suits a dispatch
that has one. Computed again by each reader, it needs neither a config nor memory.
"""

from typing import Any

from iree.compiler import ir

from kconfig.backends.iree.mlir import all_named, body_of, ops_in, parse, run_passes

_IN_FUNCTIONS = "hal.executable(hal.executable.variant(builtin.module(func.func({}))))"


def without_producers(executable: str) -> str:
    """The same executable, without its resources. Raises `CannotRunError`."""
    module = parse(executable)
    plain = "iree-codegen-decompose-softmax,iree-codegen-gpu-generalize-named-ops"
    run_passes(module, _IN_FUNCTIONS.format(plain))
    for op in reversed(all_named(module, "linalg.generic")):
        if "reduction" not in str(op.attributes["iterator_types"]) and len(op.results) == 1:
            _copy_for_each_reader(op)
    run_passes(module, _IN_FUNCTIONS.format("linalg-fuse-elementwise-ops,canonicalize,cse"))
    return str(ops_in(body_of(module))[0].get_asm(use_local_scope=True))


def _copy_for_each_reader(op: Any) -> None:
    """MLIR fuses only a producer that has one use."""
    uses = [(use.owner.operation, use.operand_number) for use in op.results[0].uses]
    for reader, number in uses:
        if reader.name == "linalg.generic":
            reader.operands[number] = op.clone(ir.InsertionPoint(op)).results[0]

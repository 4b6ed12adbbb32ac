"""Which of a spec's sequences IREE starts from."""

from xdsl.ir import Operation

from kconfig.ir.iree.spec.symbols import name_of, ops_in
from kconfig.ir.op_groups import SPEC_SEQUENCE
from kconfig.ir.ops import op_name, op_text

ENTRY_POINT = "iree_codegen.tuning_spec_entrypoint"
DEFAULT_NAME = "__kernel_config"
MODULE = "builtin.module"


def outermost(file: Operation) -> Operation:
    """MLIR wraps a file in a module, unless it is one module already."""
    ops = ops_in(file)
    return ops[0] if [op_name(op) for op in ops] == [MODULE] else file


def sequences_in(module: Operation) -> list[Operation]:
    return [op for op in ops_in(module) if op_name(op) == SPEC_SEQUENCE]


def is_marked(sequence: Operation) -> bool:
    return ENTRY_POINT in op_text(sequence)


def is_entry_point(sequence: Operation) -> bool:
    return is_marked(sequence) or name_of(sequence) == DEFAULT_NAME


def started_from(file: Operation) -> list[Operation]:
    """The marked sequences of the outermost module, or else the first of the default name."""
    modules = (op for op in file.walk() if op_name(op) == MODULE)
    named = [op for each in modules for op in sequences_in(each) if name_of(op) == DEFAULT_NAME]
    return list(filter(is_marked, sequences_in(outermost(file)))) or named[:1]

"""One launch as a program of its own, which IREE can compile and run without the rest of a file.

The ops keep their text. Their inputs become the arguments, and their outputs the results, in the
order of the launch's Computation.
"""

import re

from xdsl.ir import Operation, SSAValue

from kconfig.ir.annotate import carried_attributes
from kconfig.ir.lift import is_tensor_op
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.op_groups import OpGroup, inits_of
from kconfig.ir.ops import SourceOp, op_name, op_text
from kconfig.ir.reader import read
from kconfig.ir.running.computation import Binding
from kconfig.ir.source import Source
from kconfig.ir.splice import splice
from kconfig.kernel.computation import CannotRunError
from kconfig.kernel.nest import type_text

FUNCTION = "kernel"
_VALUE = re.compile(r"%[\w$.-]+(?:#[0-9]+)?")


def excerpt(lifted: LiftedKernel) -> str:
    """A function of the kernel's ops, with their present attributes. A dispatch stays one.

    Raises `CannotRunError`.
    """
    document = read(Source("excerpt", _Excerpt(lifted.group, Binding(lifted.group)).text()))
    copies = filter(is_tensor_op, document.module.walk())
    for op, copy in zip(lifted.group.ops, copies, strict=True):
        copy.attributes, copy.properties = dict(op.attributes), dict(op.properties)
        if op is lifted.root and lifted.group.function_with_translation:
            copy.attributes.pop("lowering_config", None)
            copy.attributes["compilation_info"] = carried_attributes(lifted)["compilation_info"]
    return splice(document)


class _Excerpt:
    def __init__(self, group: OpGroup, binding: Binding) -> None:
        if not all(op.results for op in group.ops):
            raise CannotRunError("it is on buffers, and IREE builds these configs on tensors only")
        self._group, self._binding = group, binding
        self._tensors = binding.computation.tensors
        self._numbers = {value: number for number, value in enumerate(binding.values)}
        for op in group.ops:
            for init, result in zip(inits_of(op), op.results, strict=True):
                self._numbers.setdefault(init, self._numbers[result])
        self._names: dict[SSAValue, str] = {}
        self._ahead: list[str] = []
        """Lines that stay outside a dispatch."""
        self._lines: list[str] = []

    def text(self) -> str:
        computation = self._binding.computation
        arguments = ", ".join(map(self._argument, computation.inputs))
        for op in self._group.ops:
            self._copy(op)
        types = ", ".join(map(self._type, computation.outputs))
        results = ", ".join(self._names[self._binding.values[n]] for n in computation.outputs)
        if self._group.is_dispatch:
            sized = ", ".join(self._type(n) + self._sizes(n, "{}") for n in computation.outputs)
            names = ", ".join(f"%kconfig.result{n}" for n in computation.outputs)
            opening = f"{names} = flow.dispatch.region -> ({sized}) {{"
            self._lines = [opening, *self._lines, f"flow.return {results} : {types}", "}"]
            results = names
        body = "\n  ".join([*self._ahead, *self._lines, f"return {results} : {types}"])
        return f"func.func @{FUNCTION}({arguments}) -> ({types}) {{\n  {body}\n}}\n"

    def _argument(self, number: int) -> str:
        value = self._binding.values[number]
        name = self._name(value)
        if any(op.is_ancestor(value.owner) for op in self._group.ops):
            raise CannotRunError("its body asks for the size of a tensor")
        is_tensor = self._tensors[number].shape or str(value.type).startswith("tensor")
        return f"{name}: {self._type(number) if is_tensor else self._tensors[number].element.name}"

    def _copy(self, op: Operation) -> None:
        assert isinstance(op, SourceOp)
        renamed = {
            token: self._defined(value)
            for inner in op.walk()
            for token, value in zip(_VALUE.findall(op_text(inner)), inner.operands, strict=False)
            if not op.is_ancestor(value.owner)
        }
        text = op.layout.aliases.expand(op.layout.start, op.layout.end)
        text = _VALUE.sub(lambda token: renamed.get(token[0], token[0]), text)
        self._lines.append(f"{', '.join(map(self._name, op.results))} = {text}")

    def _defined(self, value: SSAValue) -> str:
        """What is neither argument nor result is a constant, or lends only its shape."""
        if value not in self._names:
            if isinstance(value.owner, Operation) and op_name(value.owner) == "arith.constant":
                definition = op_text(value.owner)
            elif (number := self._numbers.get(value)) is not None:
                definition = f"tensor.empty{self._sizes(number, '()') or '()'} : "
                definition += self._type(number)
            else:
                raise CannotRunError("it uses a value whose type is not known")
            self._lines.append(f"{self._name(value)} = {definition}")
        return self._names[value]

    def _sizes(self, number: int, brackets: str) -> str:
        """The tensor's dynamic sizes, each asked of an input that runs along the same loop."""
        dynamic = [axis for axis, size in enumerate(self._tensors[number].shape) if size is None]
        names = [self._size(number, axis) for axis in dynamic]
        return f"{brackets[0]}{', '.join(names)}{brackets[1]}" if names else ""

    def _size(self, number: int, axis: int) -> str:
        computation, alike = self._binding.computation, {(number, axis)}
        loops = [
            {
                (o.tensor, n)
                for o in op.nest.operands
                for n, i in enumerate(o.indices)
                if i.plain_loop == loop
            }
            for op in computation.ops
            for loop in range(op.nest.rank)
        ]
        for dimensions in loops * len(computation.ops):
            alike |= dimensions if alike & dimensions else set()
        tensor, own = min(
            (each for each in alike if each[0] in computation.inputs), default=(None, 0)
        )
        if tensor is None:
            raise CannotRunError("no input has its result's dynamic size; run the whole executable")
        name, source = f"%kconfig.size{tensor}.{own}", self._name(self._binding.values[tensor])
        lines = [
            f"{name}.axis = arith.constant {own} : index",
            f"{name} = tensor.dim {source}, {name}.axis : {self._type(tensor)}",
        ]
        self._ahead += [line for line in lines if line not in self._ahead]
        return name

    def _name(self, value: SSAValue) -> str:
        return self._names.setdefault(value, f"%kconfig.{len(self._names)}")

    def _type(self, number: int) -> str:
        tensor = self._tensors[number]
        return f"tensor<{type_text(tensor.shape, tensor.element.name)}>"

"""Makes a Vulkan module fail where it would give wrong numbers in silence.

llvmpipe ends a thread's loops after a fixed number of iterations, and no driver says so when its
subgroups have another size than the code was made for.
"""

import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from iree.compiler import ir

from kconfig.backends.iree.mlir import (
    all_named,
    body_of,
    insert,
    maker_of,
    ops_in,
    parse,
    symbol_of,
    walk,
)
from kconfig.backends.iree.running.exports import export_for, exports_of, results_of
from kconfig.backends.iree.running.host import Launch
from kconfig.backends.iree.running.survey import workload_words

_Term = int | str
"""A number, or the name of a value that the host computes."""
_FOLDS: dict[str, Callable[[int, int], int]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "divsi": lambda a, b: int(a / b) if b else 0,
    "remsi": lambda a, b: a - int(a / b) * b if b else 0,
    "shli": operator.lshift,
    "shrsi": operator.rshift,
    "ori": operator.or_,
    "andi": operator.and_,
    "minsi": min,
    "maxsi": max,
}
_BINARY = {
    **{"IAdd": "addi", "ISub": "subi", "IMul": "muli", "SDiv": "divsi", "UDiv": "divsi"},
    **{"UMod": "remsi", "SMod": "remsi", "SRem": "remsi", "ShiftLeftLogical": "shli"},
    **{"ShiftRightLogical": "shrsi", "ShiftRightArithmetic": "shrsi"},
    **{"BitwiseOr": "ori", "LogicalOr": "ori", "BitwiseAnd": "andi", "LogicalAnd": "andi"},
    **{"GL.SMin": "minsi", "GL.UMin": "minsi", "GL.SMax": "maxsi", "GL.UMax": "maxsi"},
}
_UNCHANGED = "UConvert", "SConvert", "Bitcast"
_COMPARISON = re.compile(r"[SUI](LessThan|GreaterThan|Not)?(Equal)?")
_ANY_NUMBER = 2**31 - 1
"""Stands for data, and for the trips of a loop that does not count them."""
_HEAP_DEPTH = 13
"""Of 8,192 elements. Sorting more exceeds llvmpipe's limit in any case."""
_LOOP = "spirv.mlir.loop"
_SUBGROUP_OP = re.compile(r"spirv\.(GroupNonUniform|KHR\.CooperativeMatrix)")


def uses_subgroups(translated: str) -> bool:
    return bool(_SUBGROUP_OP.search(translated))


def most_trips(translated: str, launches: Sequence[Launch]) -> int:
    """The loop iterations of a launch's first thread, which has the most."""
    if _LOOP not in translated:
        return 0
    module, most = parse(translated), 0
    exports, loops = exports_of(module), _loops_by_function(module)
    for launch in launches:
        export = export_for(exports, launch)
        counts = results_of(export.regions[0], launch.workload)
        trips = _Trips(launch.constants.__getitem__, counts).of(loops[symbol_of(export)])
        assert isinstance(trips, int)
        most = max(most, trips)
    return most


def with_loop_guards(translated: str, source: str, limit: int) -> str | None:
    """Each entry point whose loops depend on its sizes checks them as it counts its workgroups.

    None if there is no such entry point.
    """
    if _LOOP not in translated:
        return None
    module, formed = parse(translated), parse(source)
    loops = _loops_by_function(module)
    words = workload_words(all_named(formed, "func.func")[0])
    has_guard = False
    for export in exports_of(module).values():
        block = body_of(export)
        end, workload = ops_in(block)[-1], list(block.arguments)[1:]
        counts = [f"%{len(workload) + axis}" for axis in range(len(end.operands))]
        walker = _Trips(lambda ordinal: f"%{words[ordinal]}" if ordinal in words else 0, counts)
        if isinstance(trips := walker.of(loops[symbol_of(export)]), int):
            continue
        why = f"llvmpipe would end the loops of {symbol_of(export)} early: its sizes are too large"
        lines = [
            *walker.lines,
            f"%most = arith.constant {limit} : index",
            f"%fits = arith.cmpi sle, {trips}, %most : index",
            f"cf.assert %fits, {ir.StringAttr.get(why, module.context)}",
            "util.return",
        ]
        insert(end, [*workload, *end.operands], "\n".join(lines))
        has_guard = True
    return ops_in(body_of(module))[0].get_asm(use_local_scope=True) if has_guard else None


def subgroup_guard(translated: str, lanes: int, is_selected: bool) -> str:
    """An executable that counts its subgroup's lanes, and an initialiser that checks the count.

    `translated` lends its target. With `is_selected`, kernels ask the driver for their size.
    """
    variant = re.search(r"hal\.executable\.variant .*\{$", translated, re.M)
    assert variant
    asked = f", subgroup_size = {lanes}" if is_selected else ""
    pointer = "!spirv.ptr<!spirv.struct<(!spirv.rtarray<i32, stride=4> [0])>, StorageBuffer>"
    transient, staging = (f"!stream.resource<{kind}>{{%size}}" for kind in ("transient", "staging"))
    return f"""
hal.executable private @kconfig_subgroups {{
  {re.sub(r"@[^ ]+", "@spirv", variant[0], count=1)}
    hal.executable.export public @count_lanes ordinal(0)
        layout(#hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer>]>)
        count(%device: !hal.device) -> (index, index, index) {{
      %one = arith.constant 1 : index
      hal.return %one, %one, %one : index, index, index
    }} <workgroup_size = [{2 * lanes} : index, 1 : index, 1 : index]{asked}>
    builtin.module {{
      spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader, GroupNonUniformArithmetic],
          [SPV_KHR_storage_buffer_storage_class]> {{
        spirv.GlobalVariable @__resource_var_0_0_ bind(0, 0) : {pointer}
        spirv.func @count_lanes() "None" {{
          %zero = spirv.Constant 0 : i32
          %one = spirv.Constant 1 : i32
          %lanes = spirv.GroupNonUniformIAdd <Subgroup> <Reduce> %one : i32 -> i32
          %buffer = spirv.mlir.addressof @__resource_var_0_0_ : {pointer}
          %at = spirv.AccessChain %buffer[%zero, %zero] : {pointer}, i32, i32
              -> !spirv.ptr<i32, StorageBuffer>
          spirv.Store "StorageBuffer" %at, %lanes : i32
          spirv.Return
        }}
        spirv.EntryPoint "GLCompute" @count_lanes
        spirv.ExecutionMode @count_lanes "LocalSize", {2 * lanes}, 1, 1
      }}
    }}
  }}
}}
util.initializer {{
  %zero = arith.constant 0 : index
  %size = arith.constant 4 : index
  %result = stream.resource.alloc uninitialized : {transient}
  %copy = stream.resource.alloc uninitialized : {staging}
  %end = stream.cmd.execute once with(%result as %r: {transient}, %copy as %c: {staging}) {{
    stream.cmd.dispatch @kconfig_subgroups::@spirv::@count_lanes {{
      wo %r[%zero for %size] : {transient}
    }}
    stream.cmd.copy %r[%zero], %c[%zero], %size : {transient} -> {staging}
    stream.cmd.flush %c[%zero for %size] : {staging}
  }} => !stream.timepoint
  %done = stream.timepoint.await %end => %copy : {staging}
  %lanes = stream.resource.load %done[%zero] : {staging} -> i32
  %wanted = arith.constant {lanes} : i32
  %fits = arith.cmpi eq, %lanes, %wanted : i32
  cf.assert %fits, "the module is for subgroups of {lanes} lanes, and this device has others"
  util.return
}}
"""


@dataclass
class _Loop:
    op: Any
    inner: list["_Loop"] = field(default_factory=list)


def _loops_by_function(module: Any) -> dict[str, list[_Loop]]:
    """The outermost ones. Unrolled code has many thousand ops, so it is walked only once."""
    outermost: dict[str, list[_Loop]] = {}
    within: dict[Any, list[_Loop]] = {}
    for op in all_named(module, "spirv.func", _LOOP):
        if op.name != _LOOP:
            within[op] = outermost[symbol_of(op)] = []
            continue
        outer = op.parent
        while outer not in within:
            outer = outer.parent
        within[outer].append(loop := _Loop(op))
        within[op] = loop.inner
    return outermost


class _Trips:
    """Adds up a function's loops, each with the bounds of its first trip in the first thread."""

    def __init__(self, constant: Callable[[int], _Term], counts: Sequence[_Term]) -> None:
        self._constant, self._counts = constant, counts
        self._known: dict[Any, _Term] = {}
        self.lines: list[str] = []

    def of(self, loops: Sequence[_Loop]) -> _Term:
        total: _Term = 0
        for loop in loops:
            start = _last(body_of(loop.op))
            for argument, value in zip(start.successors[0].arguments, start.operands, strict=True):
                self._known[argument] = self._term(value) if _is_integer(value) else 0
            each = self._apply("addi", self.of(loop.inner), 1)
            trips = self._apply("muli", self._count(loop.op), each)
            # The last test of the counter counts too.
            total = self._apply("addi", total, self._apply("addi", trips, 1))
        return total

    def _count(self, loop: Any) -> _Term:
        blocks = list(loop.regions[0].blocks)
        test = maker_of(_last(blocks[1]).operands[0])
        counter = test.operands[0] if test and len(test.operands) == 2 else None
        if not isinstance(counter, ir.BlockArgument) or not test.name.endswith("LessThan"):
            return _uncounted_trips(loop)
        following = maker_of(_last(blocks[-2]).operands[counter.arg_number])
        if not following or following.name != "spirv.IAdd":
            return _ANY_NUMBER
        start = self._term(counter)
        start = 0 if isinstance(start, int) and start > _ANY_NUMBER // 2 else start
        step = self._apply("maxsi", self._term(following.operands[1]), 1)
        span = self._apply("subi", self._term(test.operands[1]), start)
        rounded = self._apply("addi", span, self._apply("subi", step, 1))
        return self._apply("maxsi", self._apply("divsi", rounded, step), 0)

    def _term(self, value: Any) -> _Term:
        if value not in self._known:
            op = maker_of(value)
            self._known[value] = self._computed(op) if op else 0
        return self._known[value]

    def _computed(self, op: Any) -> _Term:
        name = op.name.removeprefix("spirv.")
        if name == "Constant":
            return int(op.attributes["value"].value)
        if name in ("Load", "CompositeExtract"):
            return self._loaded(op)
        terms = [self._term(each) for each in op.operands if _is_integer(each)]
        if name in _BINARY:
            return self._apply(_BINARY[name], *terms)
        if name in _UNCHANGED:
            return terms[0] if terms else 0
        if name == "SNegate":
            return self._apply("subi", 0, terms[0])
        if name == "GL.SAbs":
            return self._apply("maxsi", terms[0], self._apply("subi", 0, terms[0]))
        if name == "Select":  # Truth is 0 or 1 here, so that all is arithmetic.
            chosen = self._apply("muli", terms[0], self._apply("subi", terms[1], terms[2]))
            return self._apply("addi", terms[2], chosen)
        if comparison := _COMPARISON.fullmatch(name):
            return self._compared(terms[0], terms[1], comparison[1], bool(comparison[2]))
        return 0

    def _compared(self, left: _Term, right: _Term, relation: str | None, or_equal: bool) -> _Term:
        def is_less(a: _Term, b: _Term) -> _Term:
            return self._apply("minsi", self._apply("maxsi", self._apply("subi", b, a), 0), 1)

        if relation in (None, "Not"):
            differs = self._apply("ori", is_less(left, right), is_less(right, left))
            return differs if relation else self._apply("subi", 1, differs)
        left, right = (left, right) if relation == "LessThan" else (right, left)
        return self._apply("subi", 1, is_less(right, left)) if or_equal else is_less(left, right)

    def _loaded(self, op: Any) -> _Term:
        """A push constant or a count of workgroups. Ids are taken to be 0, and data to be huge."""
        source = maker_of(op.operands[0])
        if op.name == "spirv.Load":
            storage = str(op.operands[0].type)
            if "StorageBuffer" in storage:
                return _ANY_NUMBER
            ordinal = self._term(source.operands[-1]) if "PushConstant" in storage else None
            return self._constant(ordinal) if isinstance(ordinal, int) else 0
        variable = source and source.name == "spirv.Load" and maker_of(source.operands[0])
        if variable and "NumWorkgroups" in str(variable):
            return self._counts[int(op.attributes["indices"][0].value)]
        return 0

    def _apply(self, name: str, left: _Term, right: _Term) -> _Term:
        if isinstance(left, int) and isinstance(right, int):
            return _FOLDS[name](left, right)
        operands = ", ".join(map(self._named, (left, right)))
        return self._emit(f"arith.{name} {operands} : index")

    def _named(self, term: _Term) -> str:
        return term if isinstance(term, str) else self._emit(f"arith.constant {term} : index")

    def _emit(self, text: str) -> str:
        self.lines.append(f"%term{len(self.lines)} = {text}")
        return f"%term{len(self.lines) - 1}"


def _uncounted_trips(loop: Any) -> int:
    """IREE's own such loops retry an atomic update, or go down a sort's heap."""
    if any("Atomic" in op.name for op in walk(loop)):
        return 1
    function = loop
    while function.name != "spirv.func":
        function = function.parent
    return _HEAP_DEPTH if "_sort_" in symbol_of(function) else _ANY_NUMBER


def _last(block: Any) -> Any:
    return block.operations[len(block.operations) - 1].operation


def _is_integer(value: Any) -> bool:
    return isinstance(value.type, ir.IntegerType)

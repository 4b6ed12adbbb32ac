"""Seeded programs of several dispatches, each with its result in plain numpy.

A program passes one f32 matrix through a few random steps. Every dynamic size is the one size `n`
that the caller picks, plus a constant.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from kconfig.schedule.arrays import Array
from tools.generators.programs import applied, generic, tensor

_SIZES = 3, 8, 16, 20, 33, 48, 64, 65, 96, 130, 256
_EPSILON = 0.1
"""Large, so that the norm of two close numbers does not magnify their rounding."""
_DTYPES = {"f32": "float32", "f16": "float16", "i8": "int8", "i32": "int32"}


@dataclass(frozen=True)
class Extent:
    fixed: int
    is_dynamic: bool = False

    def at(self, n: int) -> int:
        return self.fixed + (n if self.is_dynamic else 0)


Shape = Sequence[Extent]
Draw = Callable[[np.random.Generator, tuple[int, ...], int], Array]
"""Takes the shape and `n`."""


@dataclass(frozen=True)
class Value:
    name: str
    shape: Shape
    element: str = "f32"

    @property
    def type(self) -> str:
        return tensor([None if e.is_dynamic else e.fixed for e in self.shape], self.element)


def _normal(random: np.random.Generator, shape: tuple[int, ...], _: int) -> Array:
    return random.standard_normal(shape)


class Chain:
    def __init__(self, seed: int) -> None:
        self._random = random = Random(seed)
        self._arguments: list[tuple[Value, Draw]] = []
        self._lines: list[str] = []
        self._steps: list[Callable[[Array, list[Array]], Array]] = []
        self.words: list[str] = []
        self.has_halves = False
        is_dynamic = random.random() < 0.6
        self.divisor = random.choice((1, 1, 4, 16)) if is_dynamic else 1
        rows = Extent(0, True) if is_dynamic else self._size()
        self._x = self._first([rows, self._size()])
        kinds = (
            self._product,
            self._product,
            self._dequantised,
            self._norm,
            self._norm,
            self._softmax,
        )
        others = self._bias, self._slice, self._pad, self._update, self._gather, self._scatter
        steps = (*kinds, *others, self._scatter_elements, self._scan, self._transpose)
        for step in random.choices(steps, k=random.randint(3, 5)):
            self.words.append(step())

    @property
    def text(self) -> str:
        arguments = ", ".join(f"{value.name}: {value.type}" for value, _ in self._arguments)
        lines = [*self._lines, f"return {self._x.name} : {self._x.type}"]
        body = "".join(f"  {line}\n" for line in lines)
        return f"func.func @main({arguments}) -> {self._x.type} {{\n{body}}}\n"

    @property
    def sizes(self) -> list[int]:
        """The least, one with an edge in any tile, and a larger one."""
        if not self._arguments[0][0].shape[0].is_dynamic:
            return [0]
        return [-(-n // self.divisor) * self.divisor for n in (1, 19, 150)]

    def inputs(self, n: int) -> list[Array]:
        random = np.random.default_rng(n)
        return [
            draw(random, tuple(e.at(n) for e in value.shape), n).astype(_DTYPES[value.element])
            for value, draw in self._arguments
        ]

    def expected(self, inputs: Sequence[Array]) -> Array:
        wide = [each.astype(float) if each.dtype.kind == "f" else each for each in inputs]
        x = wide[0]
        for step in self._steps:
            x = step(x.copy(), wide)
        return x

    def _product(self) -> str:
        (rows, inner), columns = self._x.shape, self._size()
        is_transposed, element = self._random.random() < 0.5, self._random.choice(("f16", "f32"))
        weights, at = self._argument(
            [columns, inner] if is_transposed else [inner, columns],
            element,
            lambda random, shape, n: random.standard_normal(shape) / np.sqrt(inner.at(n)),
        )
        if element == "f16":
            self.has_halves = True
            cut = "%y = arith.truncf %x0 : f32 to f16"
            self._x = self._op("ab ab", [self._x], self._empty([rows, inner], "f16"), cut)
        self._multiply(weights, "cb" if is_transposed else "bc", columns)
        self._steps.append(
            lambda x, a: x.astype(_DTYPES[element]) @ (a[at].T if is_transposed else a[at])
        )
        return f"{element} product"

    def _dequantised(self) -> str:
        inner, columns = self._x.shape[1], self._size()
        packed, at = self._argument([inner, columns], "i8", lambda r, s, _: r.integers(-99, 99, s))
        scales, _ = self._argument(
            [columns], "f32", lambda r, s, n: r.uniform(0.01, 0.02, s) / np.sqrt(inner.at(n))
        )
        body = "%w = arith.sitofp %x0 : i8 to f32", "%y = arith.mulf %w, %x1 : f32"
        wide = self._op("ab b ab", [packed, scales], self._empty(packed.shape), *body)
        self._multiply(wide, "bc", columns)
        self._steps.append(lambda x, a: x @ (a[at] * a[at + 1]))
        return "dequantised product"

    def _multiply(self, weights: Value, loops: str, columns: Extent) -> None:
        body = ["%p = arith.mulf %x0, %x1 : f32"]
        if weights.element == "f16":
            body = [f"%w{n} = arith.extf %x{n} : f16 to f32" for n in range(2)]
            body.append("%p = arith.mulf %w0, %w1 : f32")
        form = f"ab {loops} ac".translate(str.maketrans("bc", "cb"))
        start = self._filled([self._x.shape[0], columns])
        self._x = self._op(form, [self._x, weights], start, *body, "%y = arith.addf %p, %x2 : f32")

    def _norm(self) -> str:
        axis, is_centred = self._random.randrange(2), self._random.random() < 0.5
        kept, extent = "ba"[axis], self._x.shape[axis]
        whole = self._line(f"arith.index_cast {self._index(extent)} : index to i32")
        count, epsilon = self._line(f"arith.sitofp {whole} : i32 to f32"), self._float(_EPSILON)
        if is_centred:
            sums = self._sums(axis, "%y = arith.addf %x0, %x1 : f32")
            body = f"%m = arith.divf %x1, {count} : f32", "%y = arith.subf %x0, %m : f32"
            self._x = self._op(f"ab {kept} ab", [self._x, sums], self._like(), *body)
        squares = self._sums(
            axis, "%s = arith.mulf %x0, %x0 : f32", "%y = arith.addf %s, %x1 : f32"
        )
        self._x = self._op(
            f"ab {kept} ab",
            [self._x, squares],
            self._like(),
            f"%m = arith.divf %x1, {count} : f32",
            f"%v = arith.addf %m, {epsilon} : f32",
            "%r = math.rsqrt %v : f32",
            "%y = arith.mulf %x0, %r : f32",
        )

        def step(x: Array, _: list[Array]) -> Array:
            x = x - x.mean(axis, keepdims=True) if is_centred else x
            return np.asarray(x / np.sqrt(np.square(x).mean(axis, keepdims=True) + _EPSILON))

        self._steps.append(step)
        return f"{'layer' if is_centred else 'rms'} norm on {axis}"

    def _softmax(self) -> str:
        axis, x, out = self._random.randrange(2), self._x, self._like()
        operands = f"ins({x.name} : {x.type}) outs({out.name} : {x.type})"
        self._set(f"linalg.softmax dimension({axis}) {operands} -> {x.type}")

        def step(x: Array, _: list[Array]) -> Array:
            powers = np.exp(x - x.max(axis, keepdims=True))
            return np.asarray(powers / powers.sum(axis, keepdims=True))

        self._steps.append(step)
        return f"softmax on {axis}"

    def _bias(self) -> str:
        axis = self._random.randrange(2)
        bias, at = self._argument([self._x.shape[axis]])
        body = "%s = arith.addf %x0, %x1 : f32", "%y = math.tanh %s : f32"
        self._x = self._op(f"ab {'ab'[axis]} ab", [self._x, bias], self._like(), *body)
        self._steps.append(lambda x, a: np.tanh(x + np.expand_dims(a[at], 1 - axis)))
        return "bias"

    def _slice(self) -> str:
        part, place, box = self._part()
        self._set(f"tensor.extract_slice {self._x.name}{place} : {self._x.type} to {part.type}")
        self._x = replace(self._x, shape=part.shape)
        self._steps.append(lambda x, _: x[box])
        return "slice"

    def _update(self) -> str:
        (part, place, box), x = self._part(), self._x
        name = self._line(f"tensor.extract_slice {x.name}{place} : {x.type} to {part.type}")
        other, at = self._argument(part.shape)
        inputs, add = [replace(part, name=name), other], "%y = arith.addf %x0, %x1 : f32"
        new = self._op("ab ab ab", inputs, self._empty(part.shape), add)
        self._set(f"tensor.insert_slice {new.name} into {x.name}{place} : {new.type} into {x.type}")

        def step(x: Array, arguments: list[Array]) -> Array:
            x[box] += arguments[at]
            return x

        self._steps.append(step)
        return "update in place"

    def _part(self) -> tuple[Value, str, tuple[slice, ...]]:
        """A part of the matrix that has all of any dynamic axis, its place, and its numpy index."""
        shape, box = [], []
        for extent in self._x.shape:
            is_whole = extent.is_dynamic or self._random.random() < 0.3
            start = 0 if is_whole else self._random.randrange(-(-extent.fixed // 2))
            stride = 1 if is_whole else self._random.choice((1, 1, 2))
            box.append(slice(start, None, stride))
            shape.append(extent if is_whole else Extent(len(range(start, extent.fixed, stride))))
        sizes = ", ".join(self._index(e) if e.is_dynamic else str(e.fixed) for e in shape)
        place = f"{[each.start for each in box]} [{sizes}] {[each.step for each in box]}"
        return Value("", shape), place, tuple(box)

    def _pad(self) -> str:
        low, high = ([self._random.choice((0, 0, 1, 3)) for _ in range(2)] for _ in range(2))
        high[1] += not any(low + high)
        x, rim = self._x, self._float(0.5)
        shape = [replace(e, fixed=e.fixed + low[n] + high[n]) for n, e in enumerate(x.shape)]
        region = f"{{\n  ^bb0(%i: index, %j: index):\n    tensor.yield {rim} : f32\n  }}"
        kinds = f"{x.type} to {Value('', shape).type}"
        self._x = Value(
            self._line(f"tensor.pad {x.name} low{low} high{high} {region} : {kinds}"), shape
        )
        widths = list(zip(low, high, strict=True))
        self._steps.append(lambda x, _: np.pad(x, widths, constant_values=0.5))
        return "pad"

    def _gather(self) -> str:
        axis, count, x = self._random.randrange(2), self._size(), self._x
        indices, at = self._argument(
            [count], "i32", lambda random, shape, n: random.integers(0, x.shape[axis].at(n), shape)
        )
        shape = [count if n == axis else extent for n, extent in enumerate(x.shape)]
        self._x = self._op(
            f"{'ab'[axis]} ab",
            [indices],
            self._empty(shape),
            f"%i{axis} = arith.index_cast %x0 : i32 to index",
            f"%i{1 - axis} = linalg.index {1 - axis} : index",
            f"%y = tensor.extract {x.name}[%i0, %i1] : {x.type}",
        )
        self._steps.append(lambda x, a: np.take(x, a[at], axis))
        return f"gather on {axis}"

    def _scatter(self) -> str:
        self._x, add = self._scattered(self._x)
        self._steps.append(add)
        return "scatter of rows"

    def _scatter_elements(self) -> str:
        """Into the columns' sums, which then go back onto the matrix."""
        sums, add = self._scattered(self._sums(0, "%y = arith.addf %x0, %x1 : f32"))
        body = "%t = math.tanh %x1 : f32", "%y = arith.addf %x0, %t : f32"
        self._x = self._op("ab b ab", [self._x, sums], self._like(), *body)
        self._steps.append(lambda x, a: x + np.tanh(add(x.sum(0), a)))
        return "scatter of elements"

    def _scattered(self, into: Value) -> tuple[Value, Callable[[Array, list[Array]], Array]]:
        places, *rest = into.shape
        is_unique = not places.is_dynamic and self._random.random() < 0.6
        count = Extent(self._random.randint(1, places.fixed if is_unique else 20))
        updates, at = self._argument([count, *rest])
        indices, _ = self._argument(
            [count],
            "i32",
            lambda random, shape, n: random.choice(places.at(n), shape, not is_unique),
        )
        op = (
            f"iree_linalg_ext.scatter dimension_map = [0] unique_indices({str(is_unique).lower()}) "
            f"$ins $outs {_adding('iree_linalg_ext.yield')} -> $result"
        )
        inputs = {each.name: each.type for each in (updates, indices)}

        def add(x: Array, arguments: list[Array]) -> Array:
            np.add.at(x, arguments[at + 1], arguments[at])
            return x

        return replace(into, name=self._line(applied(op, inputs, into.name, into.type))), add

    def _scan(self) -> str:
        axis, x = self._random.randrange(2), self._x
        out, last = self._like(), self._filled([x.shape[1 - axis]])
        name, kinds = f"%v{len(self._lines)}", f"{x.type}, {last.type}"
        self._lines.append(
            f"{name}:2 = iree_linalg_ext.scan dimension({axis}) inclusive(true) "
            f"ins({x.name} : {x.type}) outs({out.name}, {last.name} : {kinds}) "
            f"{_adding('iree_linalg_ext.yield')} -> {kinds}"
        )
        self._x = replace(x, name=f"{name}#0")
        self._steps.append(lambda x, _: np.cumsum(x, axis))
        return f"scan on {axis}"

    def _transpose(self) -> str:
        x, out = self._x, self._empty(self._x.shape[::-1])
        op = f"linalg.transpose ins({x.name} : {x.type}) outs({out.name} : {out.type})"
        self._x = replace(out, name=self._line(f"{op} permutation = [1, 0]"))
        self._steps.append(lambda x, _: x.T)
        return "transpose"

    def _first(self, shape: Shape) -> Value:
        x, _ = self._argument(shape)
        if not shape[0].is_dynamic:
            return x
        axis = self._line("arith.constant 0 : index")
        self._n = self._line(f"tensor.dim {x.name}, {axis} : {x.type}")
        if self.divisor == 1:
            return x
        self._n = self._line(f"util.assume.int {self._n}<udiv = {self.divisor}> : index")
        return replace(
            x, name=self._line(f"flow.tensor.tie_shape {x.name} : {x.type}{{{self._n}}}")
        )

    def _size(self) -> Extent:
        return Extent(self._random.choice(_SIZES))

    def _argument(
        self, shape: Shape, element: str = "f32", draw: Draw = _normal
    ) -> tuple[Value, int]:
        place = len(self._arguments)
        self._arguments.append((Value(f"%a{place}", shape, element), draw))
        return self._arguments[-1][0], place

    def _line(self, op: str) -> str:
        self._lines.append(f"%v{len(self._lines)} = {op}")
        return f"%v{len(self._lines) - 1}"

    def _set(self, op: str) -> None:
        self._x = replace(self._x, name=self._line(op))

    def _float(self, number: float) -> str:
        return self._line(f"arith.constant {number} : f32")

    def _index(self, extent: Extent) -> str:
        if extent == Extent(0, True):
            return self._n
        fixed = self._line(f"arith.constant {extent.fixed} : index")
        return self._line(f"arith.addi {self._n}, {fixed} : index") if extent.is_dynamic else fixed

    def _empty(self, shape: Shape, element: str = "f32") -> Value:
        sizes, value = [self._index(e) for e in shape if e.is_dynamic], Value("", shape, element)
        return replace(value, name=self._line(f"tensor.empty({', '.join(sizes)}) : {value.type}"))

    def _like(self) -> Value:
        return self._empty(self._x.shape)

    def _filled(self, shape: Shape) -> Value:
        zero, out = self._float(0.0), self._empty(shape)
        op = applied("linalg.fill $ins $outs -> $result", {zero: "f32"}, out.name, out.type)
        return replace(out, name=self._line(op))

    def _sums(self, axis: int, *body: str) -> Value:
        start = self._filled([self._x.shape[1 - axis]])
        return self._op(f"ab {'ba'[axis]}", [self._x], start, *body)

    def _op(self, form: str, inputs: Sequence[Value], out: Value, *body: str) -> Value:
        """`form` has each operand's loops. Those that the result lacks are reduced."""
        operands = form.split()
        reduced = "".join(set(form) - set(operands[-1]) - {" "})
        op = generic(operands, reduced, [each.element for each in (*inputs, out)], body, False)
        text = applied(op, {each.name: each.type for each in inputs}, out.name, out.type)
        return replace(out, name=self._line(text))


def _adding(end: str) -> str:
    return (
        f"{{\n  ^bb0(%p: f32, %q: f32):\n    %y = arith.addf %p, %q : f32\n    {end} %y : f32\n  }}"
    )

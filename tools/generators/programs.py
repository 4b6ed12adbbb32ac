"""Small MLIR programs of one op each, as a person would write them."""

from collections.abc import Mapping, Sequence

Size = int | None
Shape = Sequence[Size]

CONFIG = "/*config*/"
PRODUCTS = "/*products*/"
"""Where `with_config` puts a program's config."""


def with_config(program: str, config: str = "", products: str = "") -> str:
    """Every program passes through this, to fill in or remove its markers."""
    program = program.replace(PRODUCTS, f", decomposition_config = {products}" * bool(products))
    if not config:
        return program.replace(f" {{{CONFIG}}}", "").replace(f", {CONFIG}", "")
    return program.replace(CONFIG, config)


def tensor(shape: Shape, element: str) -> str:
    return "tensor<" + "".join(f"{size or '?'}x" for size in shape) + element + ">"


def maps(loops: Sequence[str], *operands: Sequence[str]) -> str:
    each = (f"affine_map<({', '.join(loops)}) -> ({', '.join(o)})>" for o in operands)
    return f"indexing_maps = [{', '.join(each)}]"


def applied(op: str, inputs: Mapping[str, str], output: str, result: str) -> str:
    """`op` has `$ins` and `$outs` for its operands, and `$result` for its type."""
    op = op.replace("$ins", f"ins({', '.join(inputs)} : {', '.join(inputs.values())})")
    return op.replace("$outs", f"outs({output} : {result})").replace("$result", result)


def function(inputs: Sequence[str], shape: Shape, element: str, op: str, fill: bool = True) -> str:
    result = tensor(shape, element)
    arguments = [f"%in{position}: {kind}" for position, kind in enumerate(inputs)]
    sizes = [f"%size{dimension}" for dimension, size in enumerate(shape) if size is None]
    lines = [f"%empty = tensor.empty({', '.join(sizes)}) : {result}"]
    if fill:
        lines += [
            f"%zero = arith.constant {'0' if element.startswith('i') else '0.0'} : {element}",
            f"%init = linalg.fill ins(%zero : {element}) outs(%empty : {result}) -> {result}",
        ]
    given = {f"%in{position}": kind for position, kind in enumerate(inputs)}
    op = applied(op, given, "%init" if fill else "%empty", result)
    body = "\n  ".join([*lines, f"%result = {op}", f"return %result : {result}"])
    signature = ", ".join([*arguments, *(f"{size}: index" for size in sizes)])
    return f"func.func @kernel({signature}) -> {result} {{\n  {body}\n}}\n"


def generic(
    operands: Sequence[str],
    reduced: str,
    elements: Sequence[str],
    body: Sequence[str],
    configured: bool = True,
) -> str:
    """Each operand is a string of loops. `body` takes `%x0` and so on, and gives `%y`."""
    loops = "".join(sorted(set("".join(operands))))
    kinds = ", ".join('"reduction"' if loop in reduced else '"parallel"' for loop in loops)
    arguments = ", ".join(f"%x{position}: {element}" for position, element in enumerate(elements))
    lines = "".join(f"    {line}\n" for line in (*body, f"linalg.yield %y : {elements[-1]}"))
    return (
        f"linalg.generic {{{maps(loops, *operands)}, iterator_types = [{kinds}]"
        f"{f', {CONFIG}' * configured}}} $ins $outs {{\n"
        f"  ^bb0({arguments}):\n{lines}  }} -> $result"
    )


def contraction(
    form: str, sizes: Mapping[str, Size], types: tuple[str, str], loops: str = ""
) -> str:
    """`form` is as "mk kn mn". With `loops` in some order it is named, and else a generic."""
    operands = form.split(" ")
    shapes = [[sizes[loop] for loop in operand] for operand in operands]
    if loops:
        return named("contract", shapes, types, " " + maps(loops, *operands))
    return _product(operands, shapes, types)


def _product(operands: Sequence[str], shapes: Sequence[Shape], types: tuple[str, str]) -> str:
    (narrow, wide), factors, body = types, ["%x0", "%x1"], []
    suffix = "i" if wide[0] == "i" else "f"
    if narrow != wide:
        widen = f"arith.ext{suffix.replace('i', 'si')}"
        body, factors = (
            [f"%w{n} = {widen} %x{n} : {narrow} to {wide}" for n in (0, 1)],
            ["%w0", "%w1"],
        )
    body += [
        f"%p = arith.mul{suffix} {', '.join(factors)} : {wide}",
        f"%y = arith.add{suffix} %x2, %p : {wide}",
    ]
    reduced = "".join(set("".join(operands)) - set(operands[-1]))
    op = generic(operands, reduced, [narrow, narrow, wide], body)
    return function([tensor(shape, narrow) for shape in shapes[:2]], shapes[2], wide, op)


def generic_convolution(
    form: str, sizes: Mapping[str, int], stride: int, types: tuple[str, str]
) -> str:
    """`form` is as "bhwk fkxy bhwf". In the image, x slides along h and y along w."""
    operands = form.split(" ")
    shapes = [[sizes[loop] for loop in operand] for operand in operands]
    subscripts = list(operands[0])
    for row, window in ("hx", "wy"):
        at = operands[0].index(row)
        shapes[0][at] = (sizes[row] - 1) * stride + sizes[window]
        subscripts[at] = f"{row} * {stride} + {window}"
    plain, sliding = (f"-> ({', '.join(each)})" for each in (operands[0], subscripts))
    return _product(operands, shapes, types).replace(plain, sliding, 1)


def reduction(form: str, sizes: Mapping[str, Size], element: str, combiner: str = "add") -> str:
    """`form` is as "ab a", for the sums of rows. The combiner may also be "max"."""
    given, kept = operands = form.split(" ")
    name = {"add": ("addf", "addi"), "max": ("maximumf", "maxsi")}[combiner][element[0] == "i"]
    body = [f"%y = arith.{name} %x0, %x1 : {element}"]
    op = generic(operands, "".join(set(given) - set(kept)), [element] * 2, body)
    inputs = [tensor([sizes[loop] for loop in given], element)]
    return function(inputs, [sizes[loop] for loop in kept], element, op)


def named(
    name: str, shapes: Sequence[Shape], types: tuple[str, str], before: str = "", within: str = ""
) -> str:
    """`before` stands in front of the op's dictionary, `within` inside it."""
    inputs = [tensor(shape, types[0]) for shape in shapes[:-1]]
    op = f"linalg.{name}{before} {{{within}{CONFIG}}} $ins $outs -> $result"
    return function(inputs, shapes[-1], types[1], op)


def matmul(
    m: Size, n: Size, k: Size, types: tuple[str, str], batch: Shape = (), transposed: bool = False
) -> str:
    b = "b" * len(batch)
    shapes = (*batch, m, k), (*batch, n, k) if transposed else (*batch, k, n), (*batch, m, n)
    stated = " " + maps(b + "mnk", b + "mk", b + "nk", b + "mn") if transposed else ""
    return named("batch_matmul" if batch else "matmul", shapes, types, stated)


def convolution(
    batch: Size,
    size: int,
    channels: int,
    filters: int,
    window: int,
    stride: int,
    types: tuple[str, str],
    layout: str = "nhwc_hwcf",
) -> str:
    """`layout` may also be that of a depthwise convolution (`nhwc_hwc`) or `nhwc_max` pooling."""
    image = (size - 1) * stride + window
    own_channels = layout in ("nhwc_hwc", "nhwc_max")
    name = {"nhwc_hwc": "depthwise_conv_2d_", "nhwc_max": "pooling_"}.get(layout, "conv_2d_")
    order, weights = layout.removesuffix("max").split("_")
    shapes: list[Shape] = [
        [{"n": batch, "c": channels}.get(letter, image) for letter in order],
        [{"c": channels, "f": filters}.get(letter, window) for letter in weights or "hw"],
        [{"n": batch, "c": channels if own_channels else filters}.get(d, size) for d in order],
    ]
    return named(
        name + layout, shapes, types, within=f"strides = dense<{stride}> : tensor<2xi64>, "
    )


def attention(
    batch: Size, queries: Size, keys: Size, head: int, element: str, mask: str | None = None
) -> str:
    """`mask` is the element type of a mask over queries and keys."""
    operands = ["bmh", "bkh", "bkn", "", *["bmk"] * bool(mask), "bmn"]
    shapes = (batch, queries, head), (batch, keys, head), (batch, keys, head)
    op = _attention_op("bmhkn", operands)
    inputs = [*(tensor(shape, element) for shape in shapes), element]
    inputs += [tensor((batch, queries, keys), mask)] if mask else []
    return function(inputs, shapes[0], element, op, fill=False)


def grouped_attention(
    form: str, sizes: Mapping[str, Size], element: str, divisor: int, is_masked: bool
) -> str:
    """`form` is as "bgmh bkh bkn bgmn". All dynamic sizes are one multiple of `divisor`."""
    query, key, value, result = form.split(" ")
    operands = [query, key, value, "", *[result[:-1] + "k"] * is_masked, result]
    shapes = [[sizes[loop] for loop in operand] for operand in operands]
    kinds = [tensor(shape, element) if shape else element for shape in shapes]
    lengths = [", ".join(["%n"] * shape.count(None)) for shape in shapes]
    lines = [f"%n = util.assume.int %length<umin = {divisor}, udiv = {divisor}> : index"]
    given = {}
    for position, (kind, length) in enumerate(zip(kinds[:-1], lengths, strict=False)):
        given[f"%sized{position}" if length else f"%in{position}"] = kind
        tied = f"%sized{position} = flow.tensor.tie_shape %in{position} : {kind}{{{length}}}"
        lines += [tied] * bool(length)
    op = _attention_op("".join(dict.fromkeys(result + "hk")), operands)
    lines += [
        f"%empty = tensor.empty({lengths[-1]}) : {kinds[-1]}",
        f"%result = {applied(op, given, '%empty', kinds[-1])}",
        f"return %result : {kinds[-1]}",
    ]
    arguments = "".join(f"%in{position}: {kind}, " for position, kind in enumerate(kinds[:-1]))
    body = "\n  ".join(lines)
    return f"func.func @kernel({arguments}%length: index) -> {kinds[-1]} {{\n  {body}\n}}\n"


def _attention_op(loops: str, operands: Sequence[str]) -> str:
    return (
        f"iree_linalg_ext.attention <{maps(loops, *operands)}{PRODUCTS}>"
        f" {{{CONFIG}}} $ins $outs {{\n  ^bb0(%score: f32):\n"
        "    iree_linalg_ext.yield %score : f32\n  } -> $result"
    )


def row_sum(rows: Size, columns: Size, element: str) -> str:
    op = f"linalg.reduce {{ arith.addf }} $ins $outs dimensions = [1] {{{CONFIG}}}"
    return function([tensor((rows, columns), element)], (rows,), element, op)


def elementwise(form: str, sizes: Mapping[str, Size], element: str) -> str:
    """The sum of two inputs. `form` is as "ab b ab"."""
    operands = form.split(" ")
    *inputs, result = ([sizes[loop] for loop in operand] for operand in operands)
    step = f"%y = arith.add{'i' if element[0] == 'i' else 'f'} %x0, %x1 : {element}"
    op = generic(operands, "", [element] * 3, [step])
    return function([tensor(shape, element) for shape in inputs], result, element, op, fill=False)


def bias_add(rows: Size, columns: Size, element: str) -> str:
    return elementwise("mn n mn", {"m": rows, "n": columns}, element)


NORMS = "centre", "rms norm", "layer norm", "softmax"


def norm(name: str, rows: Size, columns: Size, element: str) -> str:
    """Sums along rows, each followed by an op that spreads its result over the row again."""
    whole, narrow = tensor((rows, columns), element), tensor((rows,), element)
    lines = [f"%zero = arith.constant 0.0 : {element}"]
    sizes = [f"%size{axis}" for axis, size in enumerate((rows, columns)) if size is None]
    for size in sizes:
        lines += [
            f"{size}.axis = arith.constant {size[-1]} : index",
            f"{size} = tensor.dim %in0, {size}.axis : {whole}",
        ]
    lines += [
        f"%wide = tensor.empty({', '.join(sizes)}) : {whole}",
        f"%narrow = tensor.empty({'%size0' * (rows is None)}) : {narrow}",
        f"%init = linalg.fill ins(%zero : {element}) outs(%narrow : {narrow}) -> {narrow}",
    ]

    def scaled(given: str, result: str, terms: Sequence[str], steps: Sequence[str]) -> list[str]:
        sums, spread = (
            generic(
                operands,
                reduced,
                [element] * len(operands),
                [f"{s} : {element}" for s in body],
                False,
            )
            for operands, reduced, body in (
                (["ab", "a"], "b", terms),
                (["ab", "a", "ab"], "", steps),
            )
        )
        return [
            f"{result}.sums = " + applied(sums, {given: whole}, "%init", narrow),
            f"{result} = "
            + applied(spread, {given: whole, f"{result}.sums": narrow}, "%wide", whole),
        ]

    mean = (
        ["%y = arith.addf %x0, %x1"],
        [
            "%share = arith.constant 0.0078125",
            "%mean = arith.mulf %x1, %share",
            "%y = arith.subf %x0, %mean",
        ],
    )
    root = (
        ["%square = arith.mulf %x0, %x0", "%y = arith.addf %square, %x1"],
        ["%scale = math.rsqrt %x1", "%y = arith.mulf %x0, %scale"],
    )
    lines += {
        "centre": scaled("%in0", "%result", *mean),
        "rms norm": scaled("%in0", "%result", *root),
        "layer norm": scaled("%in0", "%centred", *mean) + scaled("%centred", "%result", *root),
        "softmax": [
            "%result = "
            + applied(
                "linalg.softmax dimension(1) $ins $outs -> $result", {"%in0": whole}, "%wide", whole
            )
        ],
    }[name]
    body = "\n  ".join([*lines, f"return %result : {whole}"])
    return f"func.func @kernel(%in0: {whole}) -> {whole} {{\n  {body}\n}}\n"

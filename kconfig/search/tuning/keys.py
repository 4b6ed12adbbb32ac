"""What a tuning record knows kernels and devices by."""

import hashlib
import json

from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import Form, LoopNest, Operand
from kconfig.targets.target import Target

_FORMS = {Form.STRUCTURED: "structured", Form.ATTENTION: "attention", Form.SOFTMAX: "softmax"}
_DIGEST_DIGITS = 16


def kernel_key(kernel: Kernel) -> str:
    """Stored in users' records: what is digested here must never change."""
    numbers: dict[int, int] = {}

    def operand(each: Operand) -> object:
        number = numbers.setdefault(each.tensor, len(numbers))
        indices = [[sorted(index.terms), index.offset] for index in each.indices]
        return [number, each.element.name, each.shape, indices, each.tensor in kernel.stored]

    def op(nest: LoopNest) -> object:
        loops = [nest.extents, nest.reduction_loops]
        operands = [[operand(each) for each in side] for side in (nest.inputs, nest.outputs)]
        return [_FORMS[nest.form], loops, operands, [step.name for step in nest.body.steps]]

    asked = kernel.requests
    pins = [asked.threads, asked.intrinsic, asked.tile]
    split = [asked.split_constraint, asked.chunks, asked.split_in_2d]
    loops = "x".join(str(extent or "?") for extent in kernel.root.extents)
    return f"{loops}:{_digest([[op(nest) for nest in (kernel.root, *kernel.fused)], pins, split])}"


def text_key(dispatch: str) -> str:
    """For a dispatch that is no single kernel. It lasts only as long as IREE forms it alike."""
    return f"dispatch:{_digest(dispatch)}"


def device_key(target: Target) -> str:
    """Stored too. It leaves out the figures that only steer the cost model."""
    sizes = [target.max_threads, target.max_workgroup_size, target.max_workgroup_count]
    return f"{target.arch}:{_digest([*sizes, target.shared_bytes, target.compute_units])}"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:_DIGEST_DIGITS]

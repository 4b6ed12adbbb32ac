"""What the SPIR-V strategies need to know of a kernel, and which kernels they leave to IREE."""

from kconfig.kernel.coverage import keeps_initial
from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import Form, LoopNest
from kconfig.kernel.roles import window_loops
from kconfig.schedule.iree_kernel import in_iree


def why_unmodelled(kernel: Kernel) -> str | None:
    """Why no config of any pipeline can be judged."""
    root = kernel.root
    if root.form is not Form.STRUCTURED:
        return (
            "IREE's SPIR-V pipelines lack attention: write it as two matmuls and a softmax "
            "(defect spirv-attention)"
        )
    if in_iree(kernel).stays_named and window_loops(root):
        return "kconfig has no model of a named convolution in IREE's SPIR-V pipelines"
    return None


def why_no_candidates(kernel: Kernel) -> str | None:
    """Why kconfig chooses no config, though it may judge one."""
    root, results = kernel.root, [o for op in (kernel.root, *kernel.fused) for o in op.outputs]
    if why := why_unmodelled(kernel):
        return why
    if any(result.element.is_below_a_byte for result in results):
        return "kconfig has no model of how IREE's SPIR-V pipelines store elements below a byte"
    if not root.rank:
        return "it has no loop to lay over threads"
    if has_producer(kernel):
        return "IREE's SPIR-V pipelines would compute its producer whole in each thread"
    if reorders_rows(kernel):
        return "a consumer passes over its rows in another loop order"
    if root.parallel_loops != tuple(range(len(root.parallel_loops))) or strays(kernel):
        return "its ops order their loops differently, and IREE gives them all the same tile lists"
    if stores_earlier_result(kernel):
        return "it stores the results of several ops, and IREE gives threads only the last"
    return None


def has_producer(kernel: Kernel) -> bool:
    """Whether an elementwise op of the kernel computes what the root reads."""
    read = {operand.tensor for operand in kernel.root.inputs}
    makers = (op for op in kernel.fused if not (op.reduction_loops or op.is_fill))
    makes_input = any(o.tensor in read for op in makers for o in op.outputs)
    return makes_input or in_iree(kernel).starts_from_producer


def strays(kernel: Kernel, *, fills: bool = False) -> list[int]:
    """The places in the tile lists at which a fused op has another loop than the root."""
    return sorted(
        {
            own
            for op, loops in zip(kernel.fused, kernel.fused_loops, strict=True)
            if op.is_fill == fills
            for own, loop in enumerate(loops)
            if loop != own and op.extents[own] != 1
        }
    )


def reorders_rows(kernel: Kernel) -> bool:
    """Whether a consumer passes over the reduced rows, with their loop in another place."""
    return bool(kernel.row_passes and set(strays(kernel)) & set(kernel.root.reduction_loops))


def stores_across_rows(kernel: Kernel) -> bool:
    """Whether such a consumer stores a result in which a row's elements are not neighbours."""
    passes = ((kernel.fused[at], kernel.fused_loops[at]) for at in kernel.row_passes)
    return reorders_rows(kernel) and any(
        loops[result.loops[-1]] not in kernel.root.reduction_loops
        for op, loops in passes
        for result in op.outputs
        if result.tensor in kernel.stored and result.loops
    )


def stores_earlier_result(kernel: Kernel) -> bool:
    ops = kernel.root, *kernel.fused
    return (
        sum(any(o.tensor in kernel.stored for o in op.outputs) for op in ops if not op.is_fill) > 1
    )


def updates_data(kernel: Kernel) -> bool:
    """Whether the root reads what its result held before."""
    root = kernel.root
    keeps = any(keeps_initial(root, place) for place in range(len(root.outputs)))
    return keeps and not kernel.starts_from_fill


def slides_onto_data(kernel: Kernel) -> bool:
    return bool(window_loops(kernel.root)) and updates_data(kernel)


def is_vectorizable(nest: LoopNest) -> bool:
    """IREE leaves sliding windows and gathers as loops over scalars."""
    gathers = any(step.name in ("tensor.extract", "linalg.index") for step in nest.body.steps)
    return not gathers and all(o.is_plain or not o.loops for o in nest.operands)

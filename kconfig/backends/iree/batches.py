"""Gives each image of a dynamic batch workgroups of its own, so that a convolution is static.

IREE 3.14 makes an implicit GEMM only of static sizes. The loop over the images is of the kind by
which it splits a reduction, and so becomes part of the grid.
"""

import re

from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import LoopNest
from kconfig.kernel.roles import Kind

_FUNCTION = re.compile(
    r"(.*hal\.interface\.binding\.subspan[^\n]*\n)(.*\n)( *return\b.*)", re.DOTALL
)
"""Up to the last binding, the work, and the rest."""
_COUNT = re.compile(r"( *)(%[^=\n]*) = \S+workgroup_count_from_slice(\(.*?\)).*\n *hal\.return \2")
_WHOLE_BATCH = re.compile(r"offsets = \[0(, .*?\]), sizes = \[(%\w+)(?=.*strides = \[1,)")
_DYNAMIC_TENSOR = re.compile(r"(?<!:)tensor<\?")
"""After a colon it is a binding's type, which keeps all images."""
_KNOWN_OP = re.compile(r" *(\} -> |(%\S+ = )?(linalg\.|tensor\.empty|\S+tensor\.(load|store)))")
_SEES_POSITIONS = "linalg.index", "tensor.extract"


def is_batched_convolution(kernel: Kernel) -> bool:
    """Whether its only dynamic size is a batch, whose images have nothing to do with each other."""
    is_dynamic = kernel.kind is Kind.CONVOLUTION and None in kernel.root.extents
    return is_dynamic and all(map(_keeps_images_apart, (kernel.root, *kernel.fused)))


def _keeps_images_apart(nest: LoopNest) -> bool:
    batch = [loop for loop in nest.parallel_loops if nest.extents[loop] is None]
    dynamic = (each for each in nest.operands if None in each.shape)
    return all(None not in o.shape[1:] and [o.indices[0].plain_loop] == batch for o in dynamic)


def image_by_image(executable: str) -> str | None:
    """At `executable-sources`, of a batched convolution. None if it does anything unforeseen."""
    if not (function := _FUNCTION.fullmatch(executable)):
        return None
    head, work, tail = function.groups()
    lines = [line for line in work.splitlines() if _DYNAMIC_TENSOR.search(line)]
    transfers = [_WHOLE_BATCH.search(line) for line in lines if "dispatch.tensor." in line]
    sizes = [each[2] for each in transfers if each and f"{each[2]} = " in head]
    is_known = all(map(_KNOWN_OP.match, lines)) and not any(op in work for op in _SEES_POSITIONS)
    if not (is_known and sizes and len(sizes) == len(transfers)) or _DYNAMIC_TENSOR.search(head):
        return None
    head, exports = _COUNT.subn(_count_with_images, head)
    work = _WHOLE_BATCH.sub(r"offsets = [%image\1, sizes = [1", work)
    work = re.sub(r"tensor\.empty\(%\w+\)", "tensor.empty()", _DYNAMIC_TENSOR.sub("tensor<1", work))
    loop = (
        f"        scf.forall (%image) in ({sizes[-1]}) {{\n{work}"
        "        } {mapping = [#iree_linalg_ext.split_reduction_mapping<0>]}\n"
    )
    return head + loop + tail if exports == 1 else None


def _count_with_images(count: re.Match[str]) -> str:
    indent, of_one, workload = count.groups()
    return (
        f"{count[0].splitlines()[0]}\n"
        f"{indent}%all:3 = iree_tensor_ext.dispatch.workgroup_count_split_reduction_modifier "
        f"workgroups({of_one}) workload{workload}\n"
        f"{indent}hal.return %all#0, %all#1, %all#2"
    )

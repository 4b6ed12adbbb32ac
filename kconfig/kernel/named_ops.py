"""The loops and maps that linalg's named ops stand for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kconfig.kernel.nest import Index


@dataclass(frozen=True)
class NamedOp:
    """One letter is one loop. In an operand, `[hy]` stands for `h * stride + y * dilation`."""

    loops: str
    operands: tuple[str, ...]

    @property
    def windows(self) -> int:
        return self.operands[0].count("[")

    @property
    def reduction_loops(self) -> tuple[int, ...]:
        return tuple(d for d, letter in enumerate(self.loops) if letter not in self.operands[-1])

    def maps(self, strides: Sequence[int], dilations: Sequence[int]) -> list[tuple[Index, ...]]:
        steps = iter(zip(strides, dilations, strict=True))

        def index(letters: str) -> Index:
            loops = [self.loops.index(letter) for letter in letters.strip("[]")]
            return Index(tuple(zip(loops, next(steps) if len(loops) > 1 else (1,), strict=True)))

        return [tuple(map(index, re.findall(r"\[..\]|.", operand))) for operand in self.operands]


# Loop orders are those of MLIR's definitions; tests compare each row with IREE's generalisation.
_TABLE = {
    "dot": "k: k k -",
    "matvec": "mk: mk k m",
    "vecmat": "nk: k kn n",
    "matmul": "mnk: mk kn mn",
    "matmul_transpose_a": "mnk: km kn mn",
    "matmul_transpose_b": "mnk: mk nk mn",
    "batch_matvec": "bmk: bmk bk bm",
    "batch_vecmat": "bnk: bk bkn bn",
    "batch_matmul": "bmnk: bmk bkn bmn",
    "batch_matmul_transpose_a": "bmnk: bkm bkn bmn",
    "batch_matmul_transpose_b": "bmnk: bmk bnk bmn",
    "batch_reduce_matmul": "bmnk: bmk bkn mn",
    "mmt4d": "MNKmnk: MKmk NKnk MNmn",
    "batch_mmt4d": "bMNKmnk: bMKmk bNKnk bMNmn",
    "conv_1d": "wx: [wx] x w",
    "conv_2d": "hwyx: [hy][wx] yx hw",
    "conv_3d": "dhwzyx: [dz][hy][wx] zyx dhw",
    "conv_1d_nwc_wcf": "nwfxc: n[wx]c xcf nwf",
    "conv_1d_ncw_fcw": "nfwcx: nc[wx] fcx nfw",
    "conv_2d_nhwc_hwcf": "nhwfyxc: n[hy][wx]c yxcf nhwf",
    "conv_2d_nhwc_fhwc": "nhwfyxc: n[hy][wx]c fyxc nhwf",
    "conv_2d_nchw_fchw": "nfhwcyx: nc[hy][wx] fcyx nfhw",
    "conv_2d_ngchw_fgchw": "ngfhwcyx: ngc[hy][wx] fgcyx ngfhw",
    "conv_2d_ngchw_gfchw": "ngfhwcyx: ngc[hy][wx] gfcyx ngfhw",
    "conv_2d_nhwgc_gfhwc": "nhwgfyxc: n[hy][wx]gc gfyxc nhwgf",
    "conv_3d_ndhwc_dhwcf": "ndhwfzyxc: n[dz][hy][wx]c zyxcf ndhwf",
    "conv_3d_ncdhw_fcdhw": "nfdhwczyx: nc[dz][hy][wx] fczyx nfdhw",
    "depthwise_conv_1d_nwc_wc": "nwcx: n[wx]c xc nwc",
    "depthwise_conv_1d_ncw_cw": "nwcx: nc[wx] cx ncw",
    "depthwise_conv_1d_nwc_wcm": "nwcmx: n[wx]c xcm nwcm",
    "depthwise_conv_2d_nhwc_hwc": "nhwcyx: n[hy][wx]c yxc nhwc",
    "depthwise_conv_2d_nchw_chw": "nhwcyx: nc[hy][wx] cyx nchw",
    "depthwise_conv_2d_nhwc_hwcm": "nhwcmyx: n[hy][wx]c yxcm nhwcm",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwzyxc: n[dz][hy][wx]c zyxc ndhwc",
    "depthwise_conv_3d_ncdhw_cdhw": "ndhwzyxc: nc[dz][hy][wx] czyx ncdhw",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwmzyxc: n[dz][hy][wx]c zyxcm ndhwcm",
    "pooling_nwc": "nwcx: n[wx]c x nwc",
    "pooling_ncw": "ncwx: nc[wx] x ncw",
    "pooling_nhwc": "nhwcyx: n[hy][wx]c yx nhwc",
    "pooling_nchw": "nchwyx: nc[hy][wx] yx nchw",
    "pooling_ndhwc": "ndhwczyx: n[dz][hy][wx]c zyx ndhwc",
}

NAMED_OPS = tuple(_TABLE)
POOLING = re.compile(r"(pooling_[a-z]+)_(sum|max|min|max_unsigned|min_unsigned)")


def named_op(name: str) -> NamedOp | None:
    """The row for an op's name, given without `linalg.`."""
    pooling = POOLING.fullmatch(name)
    row = _TABLE.get(pooling[1] if pooling else name.removeprefix("quantized_").removesuffix("_q"))
    if row is None or (name.startswith("pooling") and not pooling):
        return None
    loops, _, text = row.partition(": ")
    *inputs, output = (operand.strip("-") for operand in text.split())
    zero_points = ["", ""] if is_quantized(name) else []
    return NamedOp(loops, (*inputs, *zero_points, output))


def is_quantized(name: str) -> bool:
    return name.startswith("quantized_") or name.endswith("_q")

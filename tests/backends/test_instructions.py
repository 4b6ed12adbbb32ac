"""The emulator's instructions, on small functions in the LLVM dialect.

Expected values are from AMD's CDNA 3, CDNA 4 and RDNA 3 instruction set references, NVIDIA's PTX
ISA, the OCP's microscaling formats, and LLVM's language reference and AMDGPU back end.
"""

import re

import numpy as np
import pytest

ir = pytest.importorskip("iree.compiler.ir")

from kconfig.backends.iree.emulator import threads  # noqa: E402
from kconfig.backends.iree.emulator.decode import decode  # noqa: E402
from kconfig.backends.iree.emulator.dispatch import Dispatch, Observations  # noqa: E402
from kconfig.backends.iree.emulator.memory import Buffer, Region  # noqa: E402
from kconfig.backends.iree.emulator.program import Space  # noqa: E402

AMD, NVIDIA = "gfx950", "sm_80"
LANE = np.arange(64, dtype=np.int32)
WARP = LANE[:32]
SHARED_BYTES = 256


def program_of(body, arch):
    """`%in` and `%out` are bindings, `%n` is a constant of the launch, `%id` the thread's number,
    `%group` its workgroup's, `%shared` an array, and `%c5` or `%c-5` that i32."""
    places = ("rocdl.workitem.id", "rocdl.workgroup.id")
    if arch == NVIDIA:
        places = "nvvm.read.ptx.sreg.tid", "nvvm.read.ptx.sreg.ctaid"
    numbers = sorted(set(re.findall(r"%c(-?\d+)", body)))
    constants = "\n".join(f"%c{n} = llvm.mlir.constant({n} : i32) : i32" for n in numbers)
    size = 0 if arch == NVIDIA else SHARED_BYTES
    text = f"""
      llvm.mlir.global external @shared() {{addr_space = 3 : i32}} : !llvm.array<{size} x i8>
      llvm.func @__nv_finitef(f32) -> i32
      llvm.func @kernel(%in: !llvm.ptr<1>, %out: !llvm.ptr<1>, %n: i32) {{
        %id = {places[0]}.x : i32
        %group = {places[1]}.x : i32
        %shared = llvm.mlir.addressof @shared : !llvm.ptr<3>
        {constants}
        {body}
        llvm.return
      }}"""
    module = ir.Module.parse(text, ir.Context()).operation
    return decode(ir.SymbolTable(module)["kernel"].operation, arch, SHARED_BYTES)


def region(array, writable):
    buffer = Buffer("data", 0)
    buffer.bytes = np.ascontiguousarray(array).view(np.uint8).ravel()
    return Region(Space.GLOBAL, buffer, 0, buffer.bytes.size, writable)


def launch(body, given, out, arch=AMD, *, n=0, subgroups=1, workgroups=1):
    lanes = 64 if arch.startswith("gfx9") else 32
    shape = threads.Shape((workgroups, 1, 1), (lanes * subgroups, 1, 1), lanes)
    return Dispatch(program_of(body, arch), shape, [region(given, False), region(out, True), n])


def observed(dispatch):
    dispatch.run(np.arange(dispatch.shape.workgroups), seen := Observations())
    return seen


def load(name, base, index, kind="i32", stride=None, space=1, aligned=None):
    stated = f"<alignment = {aligned}>" if aligned else ""
    return f"""
      {name}_at = llvm.getelementptr {base}[{index}]
        : (!llvm.ptr<{space}>, i32) -> !llvm.ptr<{space}>, {stride or kind}
      {name} = llvm.load {name}_at {stated} : !llvm.ptr<{space}> -> {kind}
    """


def store(name, base, index, kind="i32", space=1):
    at = f"{name}_to_{base[1:]}"
    return f"""
      {at} = llvm.getelementptr {base}[{index}]
        : (!llvm.ptr<{space}>, i32) -> !llvm.ptr<{space}>, {kind}
      llvm.store {name}, {at} : {kind}, !llvm.ptr<{space}>
    """


def each_lane(body, given, like, arch=AMD, kinds=("i32", "i32")):
    """`body` makes `%r` of the lane's own `%x`."""
    out = np.zeros_like(like)
    text = load("%x", "%in", "%id", kinds[0]) + body + store("%r", "%out", "%id", kinds[1])
    seen = observed(launch(text, given, out, arch))
    assert not seen.strays and not seen.races
    return out


def dpp(control, rows=15, banks=15, zeroes="false"):
    return f"%r = rocdl.update.dpp %c-1, %x with {control}, {rows}, {banks}, {zeroes} : i32"


def shuffle(mode, operand, packed):
    return f"%r = nvvm.shfl.sync {mode} %c-1, %x, %c{operand}, %c{packed} : i32 -> i32"


BELOW_5 = '%v = llvm.icmp "slt" %x, %c5 : i32\n'


@pytest.mark.parametrize(
    ("arch", "body", "expected"),
    [
        (AMD, dpp(0b10110001), LANE ^ 1),  # quad_perm:[1,0,3,2]
        (AMD, dpp(0x101), np.where(LANE % 16 == 15, -1, LANE + 1)),  # row_shl:1
        (AMD, dpp(0x112, zeroes="true"), np.where(LANE % 16 < 2, 0, LANE - 2)),  # row_shr:2
        (AMD, dpp(0x140), LANE ^ 15),  # row_mirror
        (AMD, dpp(0x142, rows=0xA), np.repeat([-1, 15, -1, 47], 16)),  # row_bcast:15
        (AMD, dpp(0x143, rows=0xC), np.repeat([-1, 31], 32)),  # row_bcast:31
        (AMD, dpp(0x141, banks=1), np.where(LANE % 16 < 4, LANE ^ 7, -1)),  # row_half_mirror
        (AMD, "%r = rocdl.ds_swizzle %x, %c16415 : (i32, i32) -> i32", LANE ^ 16),  # SWAP, 16
        (AMD, "%r = rocdl.ds_bpermute %x, %x : (i32, i32) -> i32", LANE // 4),
        (AMD, "%r = rocdl.readlane %x, %c63 : (i32, i32) -> i32", np.full(64, 63)),
        (AMD, "%r = rocdl.mbcnt.lo %c-1, %c0 : (i32, i32) -> i32", np.minimum(LANE, 32)),
        ("gfx1100", BELOW_5 + "%r = rocdl.ballot %v : i32", np.full(32, 0b11111)),
        (NVIDIA, BELOW_5 + "%r = nvvm.vote.sync ballot %c-1, %v -> i32", np.full(32, 0b11111)),
        (NVIDIA, shuffle("bfly", 4, 31), WARP ^ 4),
        (NVIDIA, shuffle("down", 2, 31), np.where(WARP < 30, WARP + 2, WARP)),
        (NVIDIA, shuffle("up", 1, 0x1800), np.where(WARP % 8, WARP - 1, WARP)),  # Width 8.
        (NVIDIA, shuffle("idx", 3, 0x181F), WARP // 8 * 8 + 3),
        (AMD, "%y = llvm.sub %x, %c7 : i32\n%r = llvm.sdiv %y, %c2 : i32", np.fix((LANE - 7) / 2)),
        (AMD, "%y = llvm.sub %x, %c7 : i32\n%r = llvm.srem %y, %c3 : i32", np.fmod(LANE - 7, 3)),
    ],
)
def test_lanes_and_integers(arch, body, expected):
    given = LANE[: len(expected)]
    assert each_lane(body, given, given, arch).tolist() == expected.tolist()


def test_a_ballot_counts_only_the_lanes_that_execute_it():
    body = f"""
      %odd = llvm.trunc %id : i32 to i1
      %yes = llvm.mlir.constant(true) : i1
      llvm.cond_br %odd, ^vote, ^end
    ^vote:
      %r = rocdl.ballot %yes : i64
      {store("%r", "%out", "%id", "i64")}
      llvm.br ^end
    ^end:"""
    observed(launch(body, LANE, out := np.zeros(64, np.uint64)))
    assert out.tolist() == [0, 0xAAAAAAAAAAAAAAAA] * 32


def test_classes_of_floats():
    given = np.resize(np.float32([np.nan, -np.inf, -1, -1e-40, -0.0, 0, 1e-40, 1, np.inf]), 32)
    for place, bit in enumerate(range(1, 10)):
        body = f"""%v = "llvm.intr.is.fpclass"(%x) <{{bit = {1 << bit} : i32}}> : (f32) -> i1
          %r = llvm.zext %v : i1 to i32"""
        found = each_lane(body, given, WARP, NVIDIA, ("f32", "i32"))
        assert np.flatnonzero(found[:9]).tolist() == [place]
    body = "%r = llvm.call @__nv_finitef(%x) : (f32) -> i32"
    assert (each_lane(body, given, WARP, NVIDIA, ("f32", "i32")) == np.isfinite(given)).all()


def test_complex_numbers_lie_in_memory_as_pairs():
    kind = "!llvm.struct<(f32, f32)>"
    body = f"""%re = llvm.extractvalue %x[0] : {kind}
      %minus = llvm.fneg %re : f32
      %r = llvm.insertvalue %minus, %x[0] : {kind}"""
    given = np.complex64(LANE + 100j)
    assert (each_lane(body, given, given, kinds=(kind, kind)) == -LANE + 100j).all()


E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
SCALE = "%scale = llvm.mlir.constant(5.0 : f32) : f32\n"
"""Only its exponent counts, which makes 4."""


def test_fp4_is_rounded_to_even_and_saturates():
    body = SCALE + "%r = rocdl.cvt.scalef32.pk.fp4.f32 %x, %scale, %scale -> %c-1[1] : i32"
    given = np.resize(np.float32([0.25, 0.75, 2.5, 3.5, 5, 100, -1.4, -100]) * 4, 64)
    words = each_lane(body, given, LANE, kinds=("f32", "i32")).view(np.uint32)
    assert E2M1[words[:8] >> 8 & 15].tolist() == [0, 1, 2, 4, 4, 6, -1.5, -6]
    assert set(words & 0xFFFFF0FF) == {0xFFFF20FF}  # 5 / 4 ties to 1, and the other bytes stay.


def test_fp4_is_widened_and_scaled():
    body = SCALE + "%r = rocdl.cvt.scalef32.pk.f32.fp4 %x[2], %scale : vector<2xf32>"
    found = each_lane(body, LANE << 16, np.zeros((64, 2), "f4"), kinds=("i32", "vector<2xf32>"))
    assert (found == 4 * E2M1[np.stack([LANE % 16, LANE // 16], axis=1)]).all()


@pytest.mark.parametrize(("arch", "value"), [("gfx942", 1), ("gfx950", 2)])
def test_fp8_has_another_bias_on_cdna3(arch, value):
    body = "%r = rocdl.cvt.f32.fp8 %c16384[1] : f32"  # The byte 0x40.
    assert set(each_lane(body, LANE, np.zeros(64, "f4"), arch, ("i32", "f32"))) == {value}


def test_mfma_has_a_row_of_a_and_a_column_of_b_in_each_lane():
    a, b = np.random.default_rng(0).integers(-4, 5, (2, 16, 16)).astype(np.float16)
    k = LANE[:, None] // 16 * 4 + np.arange(4)
    given = np.stack([a[LANE[:, None] % 16, k], b[k, LANE[:, None] % 16]])
    body = f"""%other = llvm.add %id, %c64 : i32
      {load("%y", "%in", "%other", "vector<4xf16>")}
      %one = llvm.mlir.constant(dense<1.0> : vector<4xf32>) : vector<4xf32>
      %r = rocdl.mfma.f32.16x16x16f16 %x, %y, %one, 0, 0, none
        : (vector<4xf16>, vector<4xf16>, vector<4xf32>) -> vector<4xf32>"""
    kinds = "vector<4xf16>", "vector<4xf32>"
    found = each_lane(body, given, np.zeros((64, 4), "f4"), kinds=kinds)
    assert (found == (a @ b + 1)[k, LANE[:, None] % 16]).all()


def test_scaled_mfma_has_an_exponent_for_each_lanes_block():
    codes = np.random.default_rng(0).integers(0, 16, (64, 32), np.uint8)
    body = """%low = llvm.urem %id, %c3 : i32
      %biased = llvm.add %low, %c127 : i32
      %word = llvm.shl %biased, %c8 : i32
      %zero = llvm.mlir.constant(dense<0.0> : vector<4xf32>) : vector<4xf32>
      %r = rocdl.mfma.scale.f32.16x16x128.f8f6f4 %x, %x, %zero, fp4_e2m1, fp4_e2m1,
        1, %word, 0, %c126
        : (vector<4xi32>, vector<4xi32>, vector<4xf32>, i32, i32) -> vector<4xf32>"""
    given, kinds = codes[:, ::2] | codes[:, 1::2] << 4, ("vector<4xi32>", "vector<4xf32>")
    found = each_lane(body, given, np.zeros((64, 4), "f4"), kinds=kinds)
    a, b = (
        (E2M1[codes] * scale).reshape(4, 16, 32).transpose(1, 0, 2).reshape(16, 128)
        for scale in (2.0 ** (LANE[:, None] % 3), 0.5)
    )
    assert (found == (a @ b.T)[LANE[:, None] // 16 * 4 + np.arange(4), LANE[:, None] % 16]).all()


def test_mma_sync_has_the_fragments_of_the_ptx_isa():
    a, b = np.random.default_rng(0).integers(-4, 5, (2, 16, 16)).astype(np.float16)
    row, pair = WARP[:, None] // 4, WARP[:, None] % 4 * 2 + np.arange(2)
    parts = [a[row, pair], a[row + 8, pair], a[row, pair + 8], a[row + 8, pair + 8]]
    parts += [b[pair, row], b[pair + 8, row]]
    body = "".join(
        f"%i{n} = llvm.add %id, %c{32 * n} : i32" + load(f"%f{n}", "%in", f"%i{n}", "vector<2xf16>")
        for n in range(6)
    )
    kind = "!llvm.struct<(f32, f32, f32, f32)>"
    body += f"""%z = llvm.mlir.constant(0.0 : f32) : f32
      %r = nvvm.mma.sync A[%f0, %f1, %f2, %f3] B[%f4, %f5] C[%z, %z, %z, %z]
        shape = <m = 16, n = 8, k = 16>, layout_a = row, layout_b = col
        : (vector<2xf16>, vector<2xf16>, f32) -> {kind}"""
    found = each_lane(body, np.stack(parts), np.zeros((32, 4), "f4"), NVIDIA, ("i32", kind))
    assert (found == np.hstack([(a @ b)[row, pair], (a @ b)[row + 8, pair]])).all()


def test_a_descriptor_drops_each_dword_past_its_end_and_all_of_a_negative_offset():
    body = f"""%stride = llvm.mlir.constant(0 : i16) : i16
      %size = llvm.mlir.constant(24 : i64) : i64
      %d = rocdl.make.buffer.rsrc %in, %stride, %size, %c0 : <1>, i64 to <7>
      %i = llvm.sub %id, %c2 : i32
      {load("%r", "%d", "%i", "vector<4xi32>", "i32", space=7, aligned=4)}"""
    found = each_lane(body, LANE + 1, np.zeros((64, 4), "i4"), kinds=("i32", "vector<4xi32>"))
    assert not found[:2].any() and not found[8:].any()
    assert found[2:8:2].tolist() == [[1, 2, 3, 4], [3, 4, 5, 6], [5, 6, 0, 0]]


def shared_read(use, shift):
    return f"""%one = llvm.mlir.constant(1.0 : f32) : f32
      {store("%one", "%shared", "%id", "f32", space=3)}
      %i = llvm.add %id, %c{shift} : i32
      %is_inside = llvm.icmp "ult" %i, %n : i32
      {load("%x", "%shared", "%i", "f32", space=3)}
      {use}
      {store("%r", "%out", "%id", "f32")}"""


MASKED = "%r = llvm.select %is_inside, %x, %one : i1, f32"


@pytest.mark.parametrize(
    ("arch", "use", "shift", "is_fault"),
    [
        (AMD, MASKED, 8, False),
        (AMD, "%r = llvm.intr.maxnum(%x, %one) : (f32, f32) -> f32", 8, True),
        (AMD, "%r = llvm.intr.minnum(%x, %one) : (f32, f32) -> f32", -1, True),
        (NVIDIA, MASKED, 8, False),
        (NVIDIA, MASKED, 40, True),
        (NVIDIA, MASKED, -1, True),
    ],
)
def test_a_load_outside_shared_memory_is_a_fault_if_it_traps_or_counts(arch, use, shift, is_fault):
    out = np.zeros(64 if arch == AMD else 32, "f4")
    seen = observed(launch(shared_read(use, shift), LANE, out, arch, n=len(out)))
    assert (out == 1).all()
    assert [stray.region.space for stray in seen.strays] == ([Space.SHARED] if is_fault else [])


@pytest.mark.parametrize(
    ("arch", "aligned", "traps"),
    [(NVIDIA, 16, True), (NVIDIA, None, True), (NVIDIA, 4, False), (AMD, 16, False)],
)
def test_a_misaligned_access_traps_on_nvidia(arch, aligned, traps):
    body = load("%r", "%in", "%id", "vector<4xi32>", "i32", aligned=aligned)
    body += store("%r", "%out", "%id", "vector<4xi32>")
    dispatch = launch(body, np.arange(68, dtype="i4"), out := np.zeros((64, 4), "i4"), arch)
    if traps:
        with pytest.raises(threads.KernelFault, match="no multiple of 16"):
            observed(dispatch)
    else:
        assert not observed(dispatch).strays and out[5].tolist() == [5, 6, 7, 8]


def loop(limit, body, name="i"):
    return f"""llvm.br ^{name}(%c0 : i32)
    ^{name}(%{name}: i32):
      %{name}_goes_on = llvm.icmp "slt" %{name}, {limit} : i32
      llvm.cond_br %{name}_goes_on, ^{name}_body, ^{name}_end
    ^{name}_body:
      {body}
      %{name}_next = llvm.add %{name}, %c1 : i32
      llvm.br ^{name}(%{name}_next : i32)
    ^{name}_end:
    """


def with_huge_array(limit, result="%r"):
    return f"""%many = llvm.mlir.constant({2**55} : i64) : i64
      %array = llvm.alloca %many x i32 : (i64) -> !llvm.ptr<0>
      {loop(limit, store("%i", "%array", "%i", space=0))}
      {load("%r", "%array", "%c2", space=0)}
      {store(result, "%out", "%id")}"""


def test_a_private_array_that_cannot_exist_is_a_fault_at_any_size():
    dispatch = launch(with_huge_array("%n"), WARP, WARP.copy(), NVIDIA, n=3)
    for step in dispatch.timing, lambda: observed(dispatch):
        with pytest.raises(threads.KernelFault, match=r"1\.4e\+17 bytes of private memory"):
            step()


@pytest.mark.parametrize(("limit", "result"), [("%c3", "%r"), ("%n", "%c2")])
def test_a_huge_private_array_that_llvm_removes_is_no_fault(limit, result):
    seen = observed(launch(with_huge_array(limit, result), WARP, out := WARP.copy(), NVIDIA, n=3))
    assert not seen.strays and set(out) == {2}


def test_the_time_of_long_loops_is_known_without_running_them():
    body = loop("%n", loop("%n", store("%j", "%out", "%id"), "j"))
    short, long = (launch(body, LANE, LANE.copy(), n=n).timing()(1) for n in (1000, 100_000))
    assert long / short == pytest.approx(100**2, rel=0.05)


@pytest.mark.parametrize(("barrier", "races"), [("", 1), ("rocdl.barrier", 0)])
def test_a_race_in_a_loop_shows_and_the_result_of_the_first_run_stays(barrier, races):
    exchange = f"""%v = llvm.trunc %i : i32 to i8
      {store("%v", "%shared", "%id", "i8", space=3)}
      rocdl.barrier
      %partner = llvm.xor %id, %c64 : i32
      {load("%x", "%shared", "%partner", "i8", space=3)}
      {load("%old", "%out", "%id", "i8")}
      %new = llvm.add %old, %x : i8
      {store("%new", "%out", "%id", "i8")}
      {barrier}"""
    seen = observed(launch(loop("%c4", exchange), LANE, out := np.ones(128, "i1"), subgroups=2))
    assert len(seen.races) == races and set(out) == {1 + 0 + 1 + 2 + 3}


def test_workgroups_that_store_other_widths_to_one_place_race():
    body = f"""%is_first = llvm.icmp "eq" %group, %c0 : i32
      llvm.cond_br %is_first, ^wide, ^narrow
    ^wide:
      {store("%id", "%out", "%id")}
      llvm.return
    ^narrow:
      %byte = llvm.mlir.constant(99 : i8) : i8
      {store("%byte", "%out", "%c7", "i8")}"""
    dispatch = launch(body, LANE, LANE.copy(), workgroups=2)
    writers = dispatch.trace_stores(Observations()).writers(dispatch.arguments[1].buffer)
    assert np.flatnonzero(writers != 1).tolist() == [7]

"""The device table, and every spelling of a target."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kconfig.report.targets import target_json, target_text
from kconfig.schedule.fields import parse_value
from kconfig.targets.figures import FIELD_TYPES
from kconfig.targets.parse import parse_target
from kconfig.targets.table import (
    built_through_spirv,
    card_pattern,
    chip_of_card,
    for_iree,
    known_intrinsics,
    named_target,
    on_older_architecture,
    software_device,
    target_aliases,
    target_names,
)
from kconfig.targets.target import TargetError
from tools.checks import compiler

LIMITS = [
    # Names; threads, shared bytes, subgroup sizes.
    ("metal", 256, 32768, (16,)),
    ("webgpu vulkan opencl", 256, 16384, (1,)),
    ("cuda", 1024, 49152, (32,)),
    ("rocm", 256, 65536, (64,)),
    ("apple apple/m1-gpu apple/m2-gpu apple/m3-gpu apple/m4-gpu", 1024, 32768, (32,)),
    ("apple/m1-gpu-restricted", 256, 32768, (32,)),
    ("qcom/adreno-opencl qcom/adreno-opencl-clml qcom/adreno-opencl-texture", 256, 16384, (1,)),
    ("qcom/adreno-vulkan qcom/adreno-vulkan-texture", 256, 16384, (1,)),
    ("mali", 256, 32768, (1,)),
    ("valhall mali-g57 mali-g77 mali-g78 mali-g310 mali-g510 mali-g710", 512, 32768, (16,)),
    ("valhall4 mali-g615 mali-g715", 512, 32768, (16,)),
    ("arm5gen mali-g720 mali-g725 mali-g1", 1024, 32768, (16,)),
    ("adreno adreno-740", 1024, 32768, (64,)),
    ("vp_android_baseline_2022", 128, 16384, (64,)),
    ("gfx90a gfx942", 1024, 65536, (64,)),
    ("gfx950", 1024, 163840, (64,)),
    ("gfx1100 gfx1201", 1024, 65536, (32, 64)),
    ("sm_80", 1024, 166912, (32,)),
    ("sm_86 sm_89 l4 l40s rtx5090", 1024, 101376, (32,)),
    ("sm_90 h100 h200 b200", 1024, 232448, (32,)),
]
NVIDIA_TAGS = {
    "sm_70": "nvidia-v100",
    "sm_75": "nvidia-t4 geforce-rtx-2080-ti",
    "sm_80": "nvidia-a100 nvidia-a30",
    "sm_86": "nvidia-a10 nvidia-a10g nvidia-a40 rtx-a6000 geforce-rtx-3060 geforce-rtx-3070 "
    "geforce-rtx-3080 geforce-rtx-3090",
    "sm_87": "jetson-orin-nano jetson-agx-orin-32gb jetson-agx-orin-64gb",
    "sm_89": "geforce-rtx-4090",
    "sm_90": "nvidia-h100",
    "sm_100": "nvidia-b100",
    "sm_120": "geforce-rtx-5060-ti",
}
CHIPS = {
    "gfx90a": {"mi210": 104, "mi250": 104, "mi250x": 110},
    "gfx942": {"mi300x": 304, "mi325x": 304, "mi300a": 228, "mi308x": 80},
    "gfx950": {"mi350x": 256, "mi355x": 256},
    "gfx1100": {"rx7900xtx": 48, "rx7900xt": 42, "w7900": 48, "w7800": 35},
    "gfx1201": {"rx9070xt": 32, "rx9070": 28, "r9700": 32},
    "sm_70": {"v100": 80},
    "sm_75": {"t4": 40},
    "sm_80": {"a100": 108},
    "sm_86": {"rtx3070": 46, "rtx3070ti": 48, "rtx3080": 68, "rtx3080ti": 80, "rtx3090": 82},
    "sm_89": {"rtx4060": 24, "rtx4070": 46, "rtx4080": 76, "rtx4090": 128},
    "sm_90": {"h100": 132, "h100-pcie": 114},
}


def limits(target):
    return target.max_threads, target.shared_bytes, target.subgroup_sizes


@pytest.mark.parametrize(("names", "threads", "shared", "subgroups"), LIMITS)
def test_limits(names, threads, shared, subgroups):
    for name in names.split():
        assert limits(parse_target(name)) == (threads, shared, subgroups), name


def test_nvidia_tags_have_the_limit_without_opt_in():
    for arch, tags in NVIDIA_TAGS.items():
        for target in (parse_target(f"nvidia/{tag}") for tag in tags.split()):
            assert (target.arch, *limits(target)) == (arch, 1024, 49152, (32,)), target.name
            assert target.max_workgroup_size == (1024, 1024, 64)


def test_only_a_chip_has_a_count_of_compute_units():
    for arch, chips in CHIPS.items():
        assert parse_target(arch).compute_units is None
        for name, units in chips.items():
            assert (parse_target(name).arch, parse_target(name).compute_units) == (arch, units)


def test_buffer_limits_and_the_guarantee_over_tvm():
    buffers = {name: parse_target(name).max_buffers for name in ("metal", "apple/m1-gpu", "webgpu")}
    assert buffers == {"metal": 31, "apple/m1-gpu": 31, "webgpu": 8}
    assert "TVM 0.26 has 32768" in parse_target("webgpu").sources["shared_bytes"]


@pytest.mark.parametrize(
    "spelling",
    [
        "MALI",
        "opencl -device=mali -model=g76",
        "OpenCL -keys=mali,opencl,gpu",
        '{"kind": "opencl", "device": "Mali"}',
        '{"tag": "opencl", "device": "mali"}',
    ],
)
def test_mali_as_the_auto_scheduler_knows_it(spelling):
    mali = parse_target(spelling)
    assert limits(mali) == (256, 32768, (1,))
    assert (mali.max_registers, mali.max_virtual_threads) == (None, 1)
    assert (mali.vector_bytes, mali.cache_line_bytes, mali.fast_shared_memory) == (16, 64, False)


def test_every_entry_is_complete_and_answers_to_any_letter_case():
    for name in target_names():
        target = named_target(name)
        assert set(target.sources) == set(FIELD_TYPES) - {"name"}, name
        assert all(source in target_text(target) for source in target.sources.values())
        assert target.max_threads >= max(target.subgroup_sizes)
        assert target.shared_bytes + target.shared_reserved_bytes <= target.shared_bytes_per_unit
        for spelling in name, *(alias for alias in target_aliases(name) if "[" not in alias):
            assert parse_target(f" {spelling.upper()} ") == target


def test_every_intrinsic_has_a_layout_but_the_block_and_wmma_kinds():
    usable = {i.name for name in target_names() for i in named_target(name).usable_intrinsics}
    assert usable == {name for name in known_intrinsics() if not re.search(r"\dB_|NV_WMMA", name)}


@pytest.mark.parametrize(
    ("spelling", "field", "value"),
    [
        ("metal -max_num_threads=512", "max_threads", 512),
        ("metal -max_num_threads=512", "max_workgroup_size", (512, 512, 64)),
        ("Metal --MAX-NUM-THREADS=128", "max_threads", 128),
        ("metal -max_num_threads=512 -max_threads_per_block=128", "max_threads", 128),
        ("metal -model='Apple M1.json' -max_function_args=8", "max_buffers", 8),
        ("metal -max_function_args=8 -max_buffers=null", "max_buffers", 8),
        ("vulkan -max_num_threads=1024 -max_block_size_x=64", "max_workgroup_size", (64, 1024, 64)),
        ("vulkan -max_workgroup_size=8,8,8 -max_block_size_x=64", "max_workgroup_size", (8, 8, 8)),
        ("vulkan -supports_float16=1 -device=adreno", "name", "qcom/adreno-vulkan"),
        ("webgpu -supports_subgroups", "subgroup_sizes", (32,)),
        ("webgpu -supports_subgroups=1 -thread_warp_size=1", "subgroup_sizes", (32,)),
        ("cuda -arch=sm_86", "shared_bytes", 101376),
        ("cuda -arch=sm_90a -max_shared_memory_per_block=0", "shared_bytes", 0),
        ("cuda -arch=sm_52", "arch", "sm_52"),
        ("cuda -registers_per_block=32768", "registers_per_unit", 32768),
        ("rocm -mcpu=gfx90a:sramecc+:xnack-", "arch", "gfx90a"),
        ("apple/m1-gpu -max_threads_per_block=512", "max_threads", 512),
        ('{"tag": "rtx3090", "compute_units": 72}', "compute_units", 72),
        ('{"tag": "adreno", "subgroup_sizes": [128]}', "subgroup_sizes", (128,)),
        ('{"kind": "metal", "tag": "apple/m1-gpu"}', "max_threads", 256),
        ('{"kind": "metal", "tag": "", "host": {"kind": "llvm"}}', "name", "metal"),
        ("gfx942 -intrinsics=mfma_f32_16X16X16_f16", "intrinsics", ("MFMA_F32_16x16x16_F16",)),
    ],
)
def test_overrides(spelling, field, value):
    assert getattr(parse_target(spelling), field) == value


def test_an_override_is_credited_to_the_user():
    sources = parse_target("metal -max_num_threads=512").sources
    assert sources["max_threads"] == "stated by the user"
    assert sources["max_workgroup_size"] == "follows a limit stated by the user"
    assert sources["shared_bytes"].startswith("TVM")


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("", "unknown target ''"),
        ("gfx924", "did you mean gfx942"),
        ("metal -max_num_thread=512", "did you mean max_num_threads"),
        ("metal max_num_threads=512", "expected -key=value"),
        ("metal -max_num_threads", "whole number from 1"),
        ("metal -max_num_threads=0", "whole number from 1"),
        ("metal -max_num_threads=64 -MAX_NUM_THREADS=512", "twice"),
        ("metal -model='open", "no closing quotation"),
        ("metal -thread_warp_size=24", "power of two"),
        ("metal -thread_warp_size=16 -subgroup_sizes=32", r"as \[16\] and as \[32\]"),
        ("metal -arch=sm_80", "architecture metal, not sm_80"),
        ("webgpu -thread_warp_size=32", "needs supports_subgroups"),
        ("cuda -arch=gfx942", "sm_ and a number"),
        ("rtx3090 -arch=sm_80", "architecture sm_86, not sm_80"),
        ("gfx942 -intrinsics=MFMA_F32_16x16x16_F61", "did you mean MFMA_F32_16x16x16_F"),
        ('{"tag": "metal", "max_threads": 64, "max_threads": 512}', "twice"),
        ('{"tag": "metal", "max_workgroup_size": [1, 2]}', "three numbers"),
        ('{"tag": "metal", "clock_ghz": NaN}', "a number from"),
        ('{"tag": "metal", "name": "\\ud800"}', "one line of text"),
        ('{"tag": 3}', "one line of text"),
        ('{"tga": "metal"}', "did you mean tag"),
        ('{"arch": "gfx924"}', "did you mean gfx942"),
        ('{"max_threads": 64}', "or shared_bytes, subgroup_sizes"),
        ('{"tag": "metal"', "not valid JSON"),
        pytest.param('{"a":' + "[" * 100_000, "not valid JSON", id="deep"),
        ("absent.toml", "absent.toml: cannot read"),
        ("nul\0.json", "cannot read"),
    ],
)
def test_refusals(spelling, message):
    with pytest.raises(TargetError, match=message):
        parse_target(spelling)


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
values = scalars | st.lists(scalars, max_size=4) | st.just({"a": []}) | st.just([[1]])
keys = st.sampled_from([*FIELD_TYPES, "kind", "arch", "keys", "device", "max_block_size_y"])


@settings(max_examples=300)
@given(st.dictionaries(keys, values, max_size=2))
def test_any_value_is_taken_or_refused_with_a_message(fields):
    try:
        target = parse_target(json.dumps({"tag": "opencl"} | fields))
    except TargetError as error:
        assert "\n" not in str(error)
    else:
        assert parse_target(json.dumps(target_json(target))) == target


OWN_DEVICE = 'name = "Mine"\nmax_threads = 384\nshared_bytes = 8192\nsubgroup_sizes = [8]\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("my gpu.TOML", OWN_DEVICE),
        ("gpu", OWN_DEVICE),
        ("gpu.json", '{"kind": "metal",\n"max_threads": 384}\n'),
    ],
)
def test_files_with_windows_line_ends(tmp_path, encoding, name, text):
    (tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert parse_target(str(tmp_path / name)).max_threads == 384


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.toml", b"tag = ", "not valid TOML"),
        ("a.toml", b'tag = "metal"\nshared_byte = 1', "did you mean shared_bytes"),
        ("a.toml", b'tag = "metal"\nmax_threads = 0x' + b"f" * 9000, "not valid TOML"),
        ("a.json", b"[1]", "expected an object"),
        ("a.json", b"\x80\x81", "not UTF-8"),
        ("a.json", b" " * (2**20 + 1), "at most 1048576 bytes"),
    ],
    ids=["syntax", "field", "number", "list", "binary", "size"],
)
def test_bad_files(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(TargetError, match=f"{name}: .*{message}"):
        parse_target(str(tmp_path / name))


def test_json_output_reads_back_as_the_same_target():
    own = '{"name": "Mine", "max_threads": 384, "shared_bytes": 8192, "subgroup_sizes": 8}'
    for spelling in *target_names(), "cuda -arch=sm_52", "mi300x -name=lab -max_threads=256", own:
        target = parse_target(spelling)
        assert parse_target(json.dumps(target_json(target))) == target, spelling


WRONG_IN_IREE = {
    # A figure, and the architectures or chips for which IREE 3.14's differs.
    "max_workgroup_size": r"sm_[678]\d",  # CUDA allows 64 on z, not 1024.
    "shared_bytes": "sm_86",  # IREE has sm_80's.
    "max_registers": "gfx90a",  # IREE does not count the AGPRs.
    "compute_units": "mi250x?",  # A launch runs on one of two dies.
    "memory_gb_per_second": "mi250x?|mi325x",  # The same; and IREE has the MI300X's.
    "intrinsics": r"sm_7\d",  # These lack mma.sync 16x8x16, and IREE crashes on it.
}
KNOWN_TO_IREE = [
    target
    for target in map(named_target, target_names())
    if target.name in (target.arch, target.iree_target)
    and (target.iree_codegen or target.family.name == "radeon")
]


def figures_in_iree(target):
    text = compiler.compile_to("preprocessing", "module {}", target)
    stated = parse_value(text[text.index("#iree_gpu.target<") :])
    unit, chip = stated.record("wgp").named, stated.record("chip").named
    figures = {
        "max_threads": unit["max_thread_count_per_workgroup"],
        "max_workgroup_size": tuple(unit["max_workgroup_sizes"]),
        "max_workgroup_count": tuple(unit["max_workgroup_counts"]),
        "shared_bytes": unit["max_workgroup_memory_bytes"],
        "subgroup_sizes": tuple(unit["subgroup_size_choices"]),
        "compute_units": chip.get("wgp_count"),
    }
    if target.iree_codegen:
        figures["arch"] = stated.named["arch"]
        figures["intrinsics"] = {str(kind.positional[0]) for kind in unit.get("mma", ())}
    if "vgpr_space_bits" in unit:
        figures["max_registers"] = unit["vgpr_space_bits"] // 32
    if bandwidth := re.search(r"memory_bandwidth_tbps = (\S+)", text):
        figures["memory_gb_per_second"] = round(float(bandwidth[1]) * 1000)
    return figures


@pytest.mark.parametrize("target", KNOWN_TO_IREE, ids=lambda target: target.name)
def test_figures_are_those_that_iree_prints(needs_iree, target):
    # IREE derives the virtual kinds, and does not print them.
    ours = vars(target) | {"intrinsics": {n for n in target.intrinsics if n[0] != "V"}}
    different = {name for name, value in figures_in_iree(target).items() if value != ours[name]}
    assert different == {
        name
        for name, where in WRONG_IN_IREE.items()
        if re.fullmatch(where, target.arch) or re.fullmatch(where, target.name)
    }


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("mi300x", "rocm-target=mi300x"),
        ("nvidia/nvidia-a100", "cuda-target=a100"),
        ("rtx2080ti", "cuda-target=sm_75"),
        ("rtx5090", "cuda-target=sm_120"),
        ("b200", "cuda-target=sm_89"),
    ],
)
def test_iree_is_told_the_chip_only_where_it_knows_it(name, flag):
    assert f"--iree-{flag}" in named_target(name).iree_flags


def test_a_card_newer_than_iree_is_built_for_within_an_older_ones_limits():
    h200, ada = named_target("h200"), named_target("sm_89")
    built = on_older_architecture(h200)
    assert (h200.is_for_iree, built.is_for_iree) == (False, True)
    assert (built.arch, *limits(built), built.intrinsics) == ("sm_89", *limits(ada), ada.intrinsics)
    assert (built.compute_units, built.memory_gb_per_second) == (132, 4800)
    for other in (
        *map(named_target, ("a100", "gfx1030", "metal")),
        named_target("a100").for_shaders(),
    ):
        assert on_older_architecture(other) is other


@pytest.mark.parametrize(
    ("card", "chip"),
    [
        ("NVIDIA GeForce RTX 3090 Ti", "rtx3090ti"),
        ("NVIDIA H100 80GB HBM3", "h100"),
        ("NVIDIA H100 PCIe", "h100-pcie"),
        ("NVIDIA L40S", "l40s"),
        ("AMD Instinct MI300X", "mi300x"),
        ("Radeon RX 7900 XTX", "rx7900xtx"),
        ("NVIDIA A10G", "a10g"),
        ("AMD Instinct MI250X/MI250", "mi250x"),
        ("AMD Instinct MI300X VF", "mi300x"),
        ("AMD Radeon RX 7900 XT (RADV NAVI31)", "rx7900xt"),
        ("AMD Radeon AI PRO R9700", "r9700"),
        ("NVIDIA A100-SXM4-40GB", "a100"),
        ("NVIDIA A100 80GB PCIe", "a100-80gb"),
        ("Tesla V100-SXM2-16GB", "v100"),
        ("NVIDIA GH200 480GB", "gh200"),
        ("NVIDIA GeForce RTX 4070 Ti", "rtx4070ti"),
        ("NVIDIA A30", "nvidia/nvidia-a30"),
        ("Intel(R) Arc(tm) A770 Graphics (DG2)", "arc-a770"),
        ("Apple M1", "apple/m1-gpu"),
        ("Apple M3 Max", "apple/m3-max-gpu"),
        ("NVIDIA GeForce RTX 4070 Ti SUPER", None),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", None),
        ("NVIDIA A100-SXM4-40GB MIG 1g.5gb", None),
        ("NVIDIA RTX A1000", None),
        ("AMD Radeon RX 9070 GRE", None),
        ("llvmpipe (LLVM 15.0.6, 256 bits)", None),
    ],
)
def test_a_card_is_known_by_the_name_that_its_driver_gives(card, chip):
    assert getattr(chip_of_card(card), "name", None) == chip


def test_a_chips_pattern_takes_its_own_names_and_no_others():
    cards = "AMD Instinct MI250X/MI250", "NVIDIA A100-SXM4-80GB", "NVIDIA H200", "NVIDIA A800"
    own = {"mi250": 0, "mi250x": 0, "a100": 1, "nvidia/nvidia-a100": 1, "h200": 2, "h100": None}
    for name, position in own.items():
        pattern = card_pattern(named_target(name))
        taken = [card for card in cards if re.search(pattern, card)]
        assert taken == ([] if position is None else [cards[position]]), name
    for name in "gfx942", "gfx1031", "sm_80", "cuda", "vulkan-core", "nvidia/nvidia-b100":
        assert card_pattern(named_target(name)) is None


@pytest.mark.parametrize(("bits", "lanes"), [(128, 4), (256, 8), (512, 16)])
def test_llvmpipes_subgroup_goes_by_the_width_in_its_name(bits, lanes):
    assert software_device(f"llvmpipe (LLVM 15.0.6, {bits} bits)").subgroup_sizes == (lanes,)
    assert software_device("NVIDIA L4") is None


@pytest.mark.parametrize(("name", "lanes"), [("llvmpipe-128", 4), ("arc-a770", 32)])
def test_a_device_that_iree_has_no_name_for_is_described_to_it(needs_iree, name, lanes):
    figures = figures_in_iree(for_iree(named_target(name)))
    assert (figures["subgroup_sizes"], figures["shared_bytes"]) == ((lanes,), 32768)


def test_amds_cards_on_vulkan_have_the_shared_memory_of_every_driver():
    for name in "rx7900xtx", "rx9070xt", "gfx1030", "mi300x":
        assert built_through_spirv(named_target(name)).shared_bytes == 32768


def test_a_tag_is_planned_for_with_its_own_chips_units():
    tags = {"geforce-rtx-3060": 28, "nvidia-a30": 56, "nvidia-a10g": 80, "jetson-orin-nano": 8}
    for tag, units in tags.items():
        target = named_target(f"nvidia/{tag}")
        assert (target.planned_compute_units, target.compute_units) == (units, None)

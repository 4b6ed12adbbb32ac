"""A config that is misplaced or misspelt is reported, and a valid one is not."""

import json
import re
import subprocess

import pytest

from kconfig.decide.configure import Configure
from kconfig.ir.iree.spec.entries import read_spec
from kconfig.ir.reader import read
from kconfig.ir.source import Source
from kconfig.passes import KernelConfig, VerifyKernelConfig
from kconfig.targets.parse import parse_target
from kconfig.workflows.configure import process
from kconfig.workflows.spec import tuning_spec
from tools.checks import compiler
from tools.checks.tuning_specs import foreseen
from tools.generators import programs

LOWERING = (
    "#iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, "
    "promote_operands = [0, 1], workgroup = [64, 64, 0], reduction = [0, 0, 4], "
    "subgroup = [2, 2, 0]}>"
)
TRANSLATION = (
    "#iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse> "
    "workgroup_size = [256, 1, 1] subgroup_size = 64, "
    "{gpu_pipeline_options = #iree_gpu.pipeline_options<prefetch_num_stages = 2>}>"
)
INFO = (
    "#iree_codegen.compilation_info<"
    f"lowering_config = {LOWERING}, translation_info = {TRANSLATION}>"
)
SCHEDULE = "{workgroup_size = [256, 1, 1], tile = [16, 16, 8], threads = [16, 16, 1]}"
PLACES = "module", "function", "argument", "constant", "empty", "fill", "matmul", "return"


def program(top="", **attributes):
    at = {place: attributes.get(place, "") for place in PLACES}
    return f"""{top}
module attributes {{{at["module"]}}} {{
func.func @f(%a: tensor<512x512xf16> {{{at["argument"]}}}) -> tensor<512x512xf32>
    attributes {{{at["function"]}}} {{
  %zero = arith.constant {{{at["constant"]}}} 0.0 : f32
  %empty = tensor.empty() {{{at["empty"]}}} : tensor<512x512xf32>
  %c = linalg.fill {{{at["fill"]}}} ins(%zero : f32) outs(%empty : tensor<512x512xf32>)
      -> tensor<512x512xf32>
  %d = linalg.matmul {{{at["matmul"]}}} ins(%a, %a : tensor<512x512xf16>, tensor<512x512xf16>)
      outs(%c : tensor<512x512xf32>) -> tensor<512x512xf32>
  return {{{at["return"]}}} %d : tensor<512x512xf32>
}}
}}
"""


def run(text, target="gfx942", configure=None):
    passes = [VerifyKernelConfig() if configure is None else KernelConfig(**configure)]
    return process(Source("input", text), passes, target and parse_target(target))


def complaints(text, target="gfx942", configure=None):
    found = run(text, target, configure).diagnostics
    return "\n".join(each.message for each in found if each.level in ("error", "warning"))


def with_info(old, new):
    assert old in INFO
    return program(matmul=f"compilation_info = {INFO.replace(old, new, 1)}")


def dispatches(text, *flags):
    command = [compiler.find_tool(), "-", *flags]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def test_the_shared_slips_get_their_verdicts(shared):
    folder = shared / "cases" / "slips"
    for plan in json.loads((folder / "expected.json").read_text()):
        said = complaints((folder / plan["file"]).read_text(), plan["target"])
        assert bool(said) == plan["exit_with_Werror"], plan["file"]


@pytest.mark.parametrize("place", [place for place in PLACES if place != "matmul"])
@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("compilation_info", INFO),
        ("lowering_config", LOWERING),
        ("kconfig.schedule", SCHEDULE),
        ("kconfig.pin", "{threads = 64}"),
        ("decomposition_config", f"{{qk_attrs = {{lowering_config = {LOWERING}}}}}"),
    ],
    ids=lambda text: text.partition("<")[0][:20],
)
def test_a_config_anywhere_but_on_the_kernel_is_reported(place, key, value):
    written = program(**{place: f"{key} = {value}"})
    aliased = program(f"#it = {value}", **{place: f"{key} = #it"})
    for text, configure in (written, None), (aliased.replace("\n", "\r\n"), {}):
        said = complaints(text, configure=configure)
        assert re.search(r"\[(unread-config|config-dropped|list-length)\]", said)


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        (f"translation_info = {TRANSLATION}", "nothing reads translation_info on linalg.matmul"),
        ("workgroup_size = [64, 1, 1]", "it must stand inside a config"),
        ("gpu_pipeline_options = #iree_gpu.pipeline_options<>", "at the end of translation_info"),
        (
            f"compilation_info = {INFO}, gpu_pipeline_options = #iree_gpu.pipeline_options<>",
            "at the end of translation_info",
        ),
        (f"compilation_info = {INFO}, promote_operands = [0]", "it must stand inside a config"),
        (
            f"compilation_info = {INFO.replace('promote_', 'iree_gpu.promote_')}",
            "did you mean promote_operands?",
        ),
        (
            f"compilation_info = {INFO.replace('{gpu_', '{iree_gpu.subgroup_size = 32, gpu_')}",
            "it belongs in translation_info itself",
        ),
        ("pin = {threads = 64}", "did you mean kconfig.pin?"),
        ("chunks = 2", "did you mean kconfig.chunks?"),
        (f"compilation_info = {INFO}, lowering_config = {LOWERING}", "IREE replaces it"),
        (
            f"compilation_info = {INFO}, kconfig.schedule = {SCHEDULE}",
            "IREE ignores the kconfig.sch",
        ),
        (f"compilationInfo = {INFO}", "did you mean compilation_info?"),
        (f"iree_codegen.compilation_info = {INFO}", "did you mean compilation_info?"),
        (f"lowering_config = {INFO}", "did you mean compilation_info?"),
        (f"schedule = {SCHEDULE}", "did you mean kconfig.schedule?"),
        (f"kconfig_schedule = {SCHEDULE}", "did you mean kconfig.schedule?"),
        ("kconfg.pin = {threads = 64}", "did you mean kconfig.pin?"),
        ("kconfig.speed = 3", "unknown key kconfig.speed"),
        ("kconfig.pin = {thread = 64}", "did you mean threads?"),
        ("compilation_info = {workgroup_size = [64, 1, 1]}", "a plain dictionary"),
    ],
    ids=lambda text: text[:30],
)
@pytest.mark.parametrize("configure", [None, {}], ids=["verify", "configure"])
def test_a_slip_on_the_kernel_is_named(attributes, cause, configure):
    assert cause in complaints(program(matmul=attributes), configure=configure)


def test_of_two_configs_the_one_that_is_read_is_judged():
    both = f"compilation_info = {INFO}, kconfig.schedule = {SCHEDULE.replace('256', '64')}"
    assert "thread-coverage" not in complaints(program(matmul=both))
    said = complaints(program(matmul=both), "webgpu")
    assert "thread-coverage" in said
    assert "nothing reads compilation_info" in said
    shadowed = program(
        function=f"translation_info = {TRANSLATION}", matmul=f"compilation_info = {INFO}"
    )
    assert "the function's translation_info comes first" in complaints(shadowed)


def test_options_beside_the_translation_info_of_a_function_are_reported():
    beside = (
        f"translation_info = {TRANSLATION}, gpu_pipeline_options = #iree_gpu.pipeline_options<>"
    )
    assert "nothing reads gpu_pipeline_options on func.func" in complaints(program(function=beside))


def test_the_launch_of_a_function_without_tensor_ops_is_judged():
    text = f"func.func @f() attributes {{translation_info = {TRANSLATION}}} {{\n return\n}}"
    assert not complaints(text)
    assert "thread-limit" in complaints(text.replace("[256, 1, 1]", "[256, 8, 1]"))


@pytest.mark.parametrize("value", [INFO, TRANSLATION, SCHEDULE, "{kconfig.chunks = 2}"], ids=len)
def test_an_alias_without_a_use_is_reported_once(value):
    said = complaints(program(f"#inner = {value}\n#outer = [#inner] // #outer"))
    assert said == "nothing reads the config in #outer: it is on no op [unread-config]"


def test_what_only_looks_like_a_config_is_left_alone():
    top = f'// #a = {INFO}\n#map = affine_map<(i) -> (i)>\n#note = "kconfig.pin = 1"'
    others = 'doc = "compilation_info = 1", config = 3, schedule = "daily", my.pin = {threads = 1}'
    assert not complaints(program(top, matmul=others, function=others, empty=others))


def test_a_replaced_config_takes_its_aliases_with_it():
    inner = INFO.replace(LOWERING, "#low")
    top = f"#low = {LOWERING}\r\n#info = {inner}\n#map = affine_map<(i) -> (i)>"
    text = program(top, matmul="compilation_info = #info")
    replaced = run(text, "webgpu", {"overwrite": True}).text
    assert replaced.startswith("#map = ")
    assert not complaints(replaced, "webgpu")
    needed = text.replace("#map =", "#spare = [#low]\n#map =")
    assert run(needed, "webgpu", {"overwrite": True}).text.startswith("#low = ")


UNPARSABLE = [
    ("1] subgroup_size", "1], subgroup_size", "expected '{' after ','"),
    ("> workgroup_size", ">, workgroup_size", "expected '{' after ','"),
    ("64, {gpu", "64 {gpu", "expected '>' after '64'"),
    ("[256, 1, 1]", "[256 1 1]", "expected ',' or ']'"),
    ("[256, 1, 1]", "[256 : index, 1, 1]", "expected ',' or ']'"),
    ("[2, 2, 0]}", "[2, 2, 0],}", "expected a key"),
    ("[0, 1], work", "[0, 1] work", "expected ',' or '}'"),
    ("}>, translation", "}> translation", "expected ','"),
    (
        "workgroup_size = [256, 1, 1] subgroup_size = 64",
        "subgroup_size = 64 workgroup_size = [256, 1, 1]",
        "found 'workgroup_size'",
    ),
    ("pipeline = #", "#", "expected 'pipeline'"),
    ("#iree_gpu.lowering", "#iree_codegen.lowering", "has the form of #iree_gpu.lowering_config"),
    ("#iree_gpu.pipeline<", "#iree_codegen.pipeline<", "did you mean #iree_gpu.pipeline?"),
    ("#iree_codegen.transl", "#iree_gpu.transl", "expected #iree_codegen.translation_info"),
    ("#iree_codegen.compil", "#iree_gpu.compil", "did you mean #iree_codegen.compilation_info?"),
    ("#iree_gpu.mma_layout", "#iree_gpu.mma_layot", "did you mean #iree_gpu.mma_layout?"),
    ("#iree_gpu.mma_layout", "#iree_gpu.virtual_mma_layout", "write #iree_gpu.mma_layout<"),
    ("#iree_gpu.mma_layout", "#iree_gpu.mma", "did you mean #iree_gpu.mma_layout?"),
    ("[0, 1],", "[0], promotion_types = [#iree_gpu.dma],", "there is no attribute #iree_gpu.dma"),
    ("{gpu_", "{a.b = #iree_codegen<hint<1>>, gpu_", "there is no attribute #iree_codegen.hint"),
    ("#iree_gpu.pipeline<", "#iree_cpu.pipeline<", "is for CPUs"),
    ("#iree_gpu.mma_layout", "", "expected a value"),
    ("prefetch_num_stages = 2", "use_igemm_convolution = 1", "expected true or false"),
    ("<TileAndFuse>", "<TileAndFus>", "did you mean #iree_gpu.pipeline<TileAndFuse>?"),
    ("#iree_gpu.pipeline<TileAndFuse>", "TileAndFuse", "mean #iree_gpu.pipeline<TileAndFuse>?"),
    ("pipeline<TileAndFuse>", "spirv_pipeline<BaseVectorise>", "spirv_pipeline<BaseVectorize>?"),
    ("#iree_gpu.pipeline<TileAndFuse>", "LLVMGPUTileAndFuse", "= #iree_gpu.pipeline<TileAndFuse>"),
    ("#iree_gpu.pipeline<TileAndFuse>", "LLVMGPUMatmulSimt", "write another pipeline"),
    ("prefetch_num_stages = 2", "prefetch_shared_memory = true", "write prefetch_num_stages"),
    ("MFMA_F32_16x16x16_F16", "MFMA_F16_16x16x16_F32", "write MFMA_F32_16x16x16_F16"),
]
VALID = [
    ("#iree_codegen.translation_info<", "<"),
    ("#iree_gpu.pipeline<TileAndFuse>", "#iree_gpu<pipeline<TileAndFuse>>"),
    ("[0, 1],", "[0], promotion_types = [#iree_gpu<derived_thread_config>],"),
    ("[64, 64, 0]", "[64 : index, 0x40]"),
    ("[2, 2, 0]", "[2, 2] // Padded with 0.\n"),
    ("{gpu_", "{a.b = [#iree_gpu.lane_id<0>, #iree_gpu<mma_intrinsic MFMA_F32_16x16x4_F32>], gpu_"),
    ("promote_operands", '"promote_operands"'),
    ("stages = 2", "stages = 2, reorder_workgroups_strategy = <Transpose>"),
    ("{gpu_", '{llvm_func_attrs = {"amdgpu-waves-per-eu" = "2"}, gpu_'),
]


@pytest.mark.parametrize(("old", "new", "cause"), UNPARSABLE)
def test_what_iree_cannot_parse_is_named(old, new, cause):
    assert cause in complaints(with_info(old, new))


@pytest.mark.parametrize(("old", "new"), VALID)
def test_what_iree_can_parse_passes(old, new):
    assert not complaints(with_info(old, new))


def test_a_name_may_stand_inside_the_brackets_of_its_dialect():
    def wrapped(text):
        innermost_last = reversed([match.start() for match in re.finditer(r"#iree_\w+\.", text)])
        for start in innermost_last:
            ends = (match.end() for match in re.compile(">").finditer(text, start))
            end = next(n for n in ends if text.count("<", start, n) == text.count(">", start, n))
            text = f"{text[:start]}{text[start:end].replace('.', '<', 1)}>{text[end:]}"
        return text

    right = program(matmul=f"compilation_info = {INFO}")
    assert "#iree_codegen<compilation_info<" in wrapped(right)
    assert not run(wrapped(right)).diagnostics
    for wrong in (
        right.replace("[256, 1, 1]", "[128, 1, 1]"),
        program(matmul=f"config = {INFO}"),
        program(f"#unused = {INFO}"),
    ):
        assert complaints(wrapped(wrong)) == complaints(wrong) != ""


def test_iree_agrees_on_what_it_can_parse(needs_iree):
    cases = [with_info(old, new) for old, new, *_ in (*UNPARSABLE, *VALID)]
    command = [compiler.find_tool("iree-opt"), "--split-input-file"]
    done = subprocess.run(command, input="// -----\n".join(cases), capture_output=True, text=True)
    parsed = ["func.func" in part for part in done.stdout.split("// -----")]
    assert parsed == [False] * len(UNPARSABLE) + [True] * len(VALID)


def test_a_ukernel_is_neither_judged_by_its_tiles_nor_overwritten():
    ukernel = 'iree_codegen.ukernel = #iree_codegen.ukernel_descriptor<"mine", tensor>'
    lowering = "lowering_config = #iree_gpu.lowering_config<{workgroup = [256, 256, 0]}>"
    function = f"translation_info = {TRANSLATION}"
    assert "surplus-threads" in complaints(program(function=function, matmul=lowering))
    text = program(function=function, matmul=f"{ukernel}, {lowering}")
    assert not complaints(text)
    assert run(text, configure={"overwrite": True}).text == text
    assert "thread-limit" in complaints(text.replace("[256, 1, 1]", "[256, 8, 1]"))


@pytest.mark.parametrize(
    "layout",
    [
        "affine_map<(i, j)[offset, stride] -> (i * stride + offset + j)>",
        "affine_map<(i, j)[s] -> (i floordiv s, j, i mod s)>, #gpu.address_space<global>",
        "strided<[?, 1], offset: ?>, 1",
    ],
)
def test_a_memref_may_have_any_layout(layout):
    text = f"""!m = memref<64x64xf32, {layout}>
func.func @f(%a: !m, %c: !m) {{
  linalg.matmul ins(%a, %a : !m, !m) outs(%c : !m)
  return
}}"""
    result = run(text, "webgpu", {})
    assert [outcome.status for outcome in result.outcomes] == ["configured"]
    assert layout in result.text


def test_a_spec_in_generic_form_is_judged_as_in_custom_form(iree_opt):
    target = parse_target("gfx942")
    kernels = (
        programs.matmul(256, 256, 256, ("f16", "f32")),
        programs.attention(2, 64, 64, 32, "f16", "f16"),
    )

    def verdicts(spec, model):
        results = run(spec), foreseen(spec, model, target)
        said = [[d.message for d in result.diagnostics] for result in results]
        return said, [[(o.status, o.entry, o.plan) for o in result.outcomes] for result in results]

    for model in map(programs.with_config, kernels):
        right = tuning_spec(Source("model", model), target)[0]
        wrong = re.sub(r"workgroup_size = \[\d+", "workgroup_size = [2048", right)
        for spec in right, wrong:
            custom = verdicts(spec, model)
            assert verdicts(iree_opt(spec, "--mlir-print-op-generic"), model) == custom
        assert "thread-limit" in str(custom[0])


def test_each_matcher_op_means_the_same_in_generic_form(iree_opt):
    spec = f"""module attributes {{transform.with_named_sequence}} {{
transform.named_sequence @named(%op: !transform.any_op {{transform.readonly}}) {{
  transform.match.operation_name %op ["linalg.generic"] : !transform.any_op
  transform.yield
}}
transform.named_sequence @match(%op: !transform.any_op {{transform.readonly}})
    -> !transform.any_param {{
  transform.include @named failures(propagate) (%op) : (!transform.any_op) -> ()
  %v = transform.get_operand %op[1] : (!transform.any_op) -> !transform.any_value
  transform.iree.match.cast_compatible_type %v = tensor<4x?xf16> : !transform.any_value
  transform.iree.match.dim_is_multiple_of %v[1], 64 : !transform.any_value
  transform.iree.match.dim_bounds %v[1], umin = 4, umax = 900 : !transform.any_value
  %p = transform.get_producer_of_operand %op[2] : (!transform.any_op) -> !transform.any_op
  transform.match.operation_name %p ["linalg.fill"] : !transform.any_op
  %f = transform.get_parent_op %op <isolated_from_above> : (!transform.any_op) -> !transform.any_op
  %c = transform.param.constant {INFO} -> !transform.any_param
  transform.yield %c : !transform.any_param
}}
}}"""
    traces = [
        read_spec(read(Source("spec", text)).module).unlisted[0].trace
        for text in (spec, iree_opt(spec, "--mlir-print-op-generic"))
    ]
    assert [len(trace.conditions) for trace in traces] == [5, 5]
    assert traces[0].conditions == traces[1].conditions
    assert not traces[1].unread


@pytest.mark.parametrize(
    "device",
    [
        "vulkan --iree-vulkan-target=rdna3",
        "metal",
        "vulkan --iree-vulkan-target=sm_120",
    ],
)
def test_no_schedule_is_written_where_iree_would_ignore_it(needs_iree, device):
    flags = f"--iree-hal-target-device={device}".split()
    text = dispatches(program(), *flags, "--compile-to=executable-sources")
    result = run(text, None, {})
    assert "spirv_pipeline" in result.text and "kconfig.schedule" not in result.text
    for_shaders = process(Source("input", text), [Configure(in_memory=True, for_shaders=True)])
    assert "kconfig.schedule" in for_shaders.text
    by_hand = text.replace("linalg.matmul ", f"linalg.matmul {{kconfig.schedule = {SCHEDULE}}} ")
    assert "IREE ignores the kconfig.schedule" in complaints(by_hand, None)
    assert not complaints(
        dispatches(program(), *flags, "--compile-to=executable-configurations"), None
    )


def for_device(backend, settings, **attributes):
    target = f'hal.executable.target = #hal.executable.target<"{backend}", "fb", {{{settings}}}>'
    return program(function=target, **attributes)


def described(arch, sizes):
    return (
        f'iree_codegen.target_info = #iree_gpu.target<arch = "{arch}", wgp = <'
        f"subgroup_size_choices = {sizes}, max_workgroup_memory_bytes = 65536>>"
    )


@pytest.mark.parametrize(("names", "sizes"), [("gfx906 gfx949", [64]), ("gfx1170 gfx1209", [32])])
def test_an_unlisted_gpu_has_the_same_figures_whatever_its_name(names, sizes):
    results = [run(for_device("rocm", described(name, sizes)), None, {}) for name in names.split()]
    first, second = (vars(result.target) for result in results)
    assert {key for key in first if first[key] != second[key]} == {"name", "arch"}
    assert (first["max_registers"], first["direct_loads"]) == (256, False)
    assert "is not in kconfig's table" in results[0].diagnostics[0].message
    assert results[0].outcomes[-1].status == "configured"


def test_a_file_that_only_names_its_device_is_not_taken_for_the_default():
    assert "describe the GPU with --target" in complaints(
        for_device("rocm", 'target_arch = "gfx906"'), None
    )
    for target in None, "gfx1100":
        assert "spirv_pipeline" in run(for_device("vulkan-spirv", ""), target, {}).text
    text = for_device(
        "vulkan-spirv", described("gfx942", [64]), matmul=f"compilation_info = {INFO}"
    )
    assert "is for ROCm and CUDA" in complaints(text, None)


@pytest.mark.parametrize("pipeline", ["#iree_cpu.pipeline<Default>", "#iree_codegen.vmvx_pipeline"])
def test_a_pipeline_for_cpus_is_refused_on_a_gpu_only(pipeline):
    config = f"compilation_info = {INFO}".replace("#iree_gpu.pipeline<TileAndFuse>", pipeline)
    assert "is for CPUs" in complaints(program(matmul=config))
    assert not complaints(for_device("llvm-cpu", "", matmul=config), None)


def test_a_pipeline_for_spirv_needs_a_back_end_for_spirv():
    spirv = INFO.replace("pipeline<TileAndFuse>", "spirv_pipeline<BaseVectorize>")
    assert "it needs #iree_codegen.lowering_config" in complaints(
        program(matmul=f"compilation_info = {spirv}")
    )
    tiles = "tile_sizes = [[4, 256], [0, 1], [0, 0, 8]]"
    spirv = spirv.replace(LOWERING, f"#iree_codegen.lowering_config<{tiles}>")
    config, gpu = f"compilation_info = {spirv}", described("gfx1100", [64])
    assert "only through Vulkan" in complaints(program(matmul=config), "gfx1100")
    assert not complaints(for_device("vulkan-spirv", gpu, matmul=config), None)
    for_rocm = for_device("rocm", gpu, matmul=config)
    assert complaints(for_rocm, None).endswith("cannot compile it for rocm [malformed-config]")
    assert not complaints(for_rocm, None, {"overwrite": True})
    spec = tuning_spec(
        Source("model", program(matmul=f"compilation_info = {INFO}")), parse_target("gfx942")
    )[0]
    spec = re.sub(r"\.pipeline<\w+>", ".spirv_pipeline<BaseVectorize>", spec)
    assert "only through Vulkan" in complaints(spec)

"""Whether IREE can parse a config. `fields` reads far more, to judge other releases' too.

The forms are the `assemblyFormat`s of IREECodegenAttrs.td and IREEGPUAttrs.td.
"""

import re
from difflib import get_close_matches
from functools import lru_cache

from kconfig.schedule.fields import MOST_NESTING, token_stack

_MMA = "NAME | , col_major = BOOL"
_SEQUENCES = {
    "#iree_codegen.compilation_info": "lowering_config = LOWERING , translation_info = TRANSLATION",
    "#iree_codegen.translation_info": "pipeline = PIPELINE | codegen_spec = VALUE "
    "| workgroup_size = SIZES | subgroup_size = NUMBER | , DICTIONARY",
    "#iree_codegen.lowering_config": "tile_sizes = LEVELS",
    "#iree_codegen.denormal_fp_math": "VALUE",
    "#iree_codegen.pass_pipeline": "VALUE",
    "#iree_codegen.rotate_rows": "NUMBER , NUMBER",
    "#iree_codegen.xor_shuffle": "NUMBER , NUMBER | , NUMBER | , NUMBER",
    "#iree_gpu.lowering_config": "DICTIONARY",
    "#iree_gpu.pipeline": "NAME",
    "#iree_gpu.spirv_pipeline": "NAME",
    "#iree_gpu.mma_layout": _MMA,
    "#iree_gpu.virtual_mma_layout": _MMA,
    "#iree_gpu.promote_with_cache_swizzle": "VALUE",
    "#iree_gpu.conditional_transpose": "NUMBER , NUMBER",
    "#iree_gpu.reorder_workgroups_strategy": "ORDER",
}
"""What stands between the angle brackets. Each part after a `|` may be left out."""
_STRUCTS = {
    "#iree_gpu.pipeline_options": {
        "prefetch_num_stages": "NUMBER",
        "no_reduce_shared_memory_bank_conflicts": "BOOL",
        "use_igemm_convolution": "BOOL",
        "reorder_workgroups_strategy": "REORDERING",
    },
    "#iree_gpu.swizzle_operand": {"copy_config": "VALUE", "swizzle": "SWIZZLE"},
}
"""Keys in any order, with commas between them."""
_BARE = (
    "#iree_codegen.no_pipeline",
    "#iree_codegen.vmvx_pipeline",
    "#iree_codegen.transform_dialect_codegen",
    "#iree_gpu.derived_thread_config",
    "#iree_gpu.use_global_load_dma",
)
_UNCHECKED = (
    "#iree_cpu.lowering_config",
    "#iree_cpu.pipeline",
    "#iree_gpu.data_tiled_mma_layout",
    "#iree_gpu.data_tiled_scaled_mma_layout",
    "#iree_gpu.scaled_mma_layout",
)
_KNOWN = *_SEQUENCES, *_STRUCTS, *_BARE, *_UNCHECKED
_OTHERS = {
    "#iree_codegen": """export_config local_mapping lowering_config_level lowering_config_levels
        root_op simple_target smt.int_knob smt.one_of_knob symbolic_ukernel_provider
        ukernel_descriptor workgroup_local workgroup_mapping workgroup_scope""",
    "#iree_gpu": """compute_bitwidths dotproduct_ops gpu_encoding_resolver gpu_padding_resolver
        lane_constant lane_id lane_increment lane_scope mma_intrinsic mma_ops mma_semantics
        scaled_mma_ops storage_bitwidths subgroup_ops subgroup_scope target target_chip target_wgp
        virtual_mma_intrinsic""",
    "#iree_cpu": """cpu_encoding_resolver data_tiled_mma_layout inner_tile_alignments
        mma_intrinsic mma_semantics ukernel_provider vmvx_encoding_resolver""",
}
"""The rest of these dialects' attributes. Any further name in them does not exist."""
_STRIPPABLE = {
    "TRANSLATION": "#iree_codegen.translation_info",
    "REORDERING": "#iree_gpu.reorder_workgroups_strategy",
}
"""Where only one attribute can stand, its name may be left out."""
_TOKENS = {
    "NUMBER": (r"-?(\d+|0x[\da-fA-F]+)", "a whole number"),
    "BOOL": (r"true|false", "true or false"),
    "NAME": (r"[A-Za-z_]\w*", "a name"),
    "ORDER": (r"None|Transpose", "None or Transpose"),
}
_INTERFACES = {
    "LOWERING": (r"#.*(_config|load_dma)", "a lowering_config"),
    "PIPELINE": (r"#.*(pipeline|dialect_codegen)", "a pipeline such as #iree_gpu.pipeline<...>"),
    "SWIZZLE": (r"#.*(xor_shuffle|rotate_rows)", "a swizzle"),
}
_LISTS = {"DICTIONARY": "{ ENTRY }", "SIZES": "[ NUMBER ]", "LEVELS": "[ LEVEL ]"}
_SHOWN = {"DICTIONARY": "{...}", "SIZES": "[X, Y, Z]", "LEVELS": "[[...], ...]", "VALUE": "..."}
_PLAIN_VALUE = re.compile(r'["@!\d].*|-\d.*|true|false|unit|index|none|([su]?i|[bt]?f)\d\w*')
_ALIAS = re.compile(r"#\w+")
"""xDSL's own parser leaves aliases inside IREE's attributes as they are."""
_TYPO_LIKENESS = 0.8
"""Of an attribute's name without its dialect. IREE's other attributes are all less alike."""


class _MismatchError(Exception):
    pass


@lru_cache(maxsize=1024)
def syntax_fault(text: str) -> str | None:
    """Why IREE cannot parse the attribute, if it cannot."""
    try:
        _Parser(text).value()
    except _MismatchError as error:
        return str(error)
    return None


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = token_stack(text)
        self._previous = ""
        self._inside: list[str] = []
        self._depth = 0

    def value(self) -> None:
        token = self._next
        self._depth += 1
        if self._depth > MOST_NESTING:
            raise _MismatchError("it is nested too deeply")
        if token == "[":
            self._list("[", "VALUE", "]")
        elif token == "{":
            self._read("DICTIONARY")
        elif token.startswith("#"):
            self._attribute(self._take())
        elif self._tokens[-2:-1] == ["<"] or _PLAIN_VALUE.fullmatch(token):
            self._take()
            self._skip_body()
        else:
            raise self._mismatch("a value")
        while self._takes(":"):  # A type, or a nested symbol.
            self._takes(":")
            self._take()
            self._skip_body()
        self._depth -= 1

    def _attribute(self, name: str) -> None:
        if name in _SEQUENCES or name in _STRUCTS:
            self._inside.append(name)
            self._read("<")
            if name in _STRUCTS:
                self._struct(_STRUCTS[name])
            else:
                self._sequence(_SEQUENCES[name])
            self._read(">")
            self._inside.pop()
        elif (meant := _meant(name)) or _is_missing(name):
            advice = f"; did you mean {meant}?" if meant else ""
            raise _MismatchError(f"there is no attribute {name}{advice}")
        elif name not in _BARE:
            self._skip_body()

    def _sequence(self, form: str) -> None:
        if twin := _twin(self._inside[-1], self._next):
            raise _MismatchError(f"what follows {self._inside[-1]} has the form of {twin}")
        needed, *optional = (part.split() for part in form.split("|"))
        for part in (needed, *optional):
            if part is needed or self._next == part[0]:
                for item in part:
                    self._read(item)

    def _struct(self, kinds: dict[str, str]) -> None:
        more = self._next != ">"
        while more:
            if self._next not in kinds:
                raise self._mismatch(f"one of {', '.join(kinds)}")
            key = self._take()
            self._read("=")
            self._read(kinds[key])
            more = self._takes(",")

    def _read(self, item: str) -> None:
        if item.isupper() and _ALIAS.fullmatch(self._next) and self._tokens[-2:-1] != ["<"]:
            self._take()
        elif item in _STRIPPABLE:
            name = _STRIPPABLE[item]
            if self._next != "<" and not self._takes(name):
                raise self._mismatch(name)
            self._attribute(name)
        elif item in _INTERFACES:
            pattern, wanted = _INTERFACES[item]
            if not re.fullmatch(pattern, self._next) and not _meant(self._next):
                raise self._mismatch(wanted)
            self.value()
        elif item in _LISTS:
            self._list(*_LISTS[item].split())
        elif item == "VALUE" or (item == "LEVEL" and self._next == "{"):
            self.value()
        elif item == "LEVEL":
            self._list("[", "TILE", "]")
        elif item == "TILE":
            self._read("SIZES" if self._next == "[" else "NUMBER")  # In brackets it is scalable.
        elif item == "ENTRY":
            if not re.match(r'["A-Za-z_]', self._next):
                raise self._mismatch("a key")
            self._take()
            if self._takes("="):
                self.value()
        else:
            pattern, wanted = _TOKENS.get(item, (re.escape(item), f"'{item}'"))
            if not re.fullmatch(pattern, self._next):
                raise self._mismatch(wanted)
            self._take()

    def _list(self, opener: str, item: str, closer: str) -> None:
        self._read(opener)
        more = self._next != closer
        while more:
            self._read(item)
            more = self._takes(",")
        if not self._takes(closer):
            raise self._mismatch(f"',' or '{closer}'")

    def _skip_body(self) -> None:
        depth = int(self._takes("<"))
        while depth and self._tokens:
            token = self._take()
            depth += (token == "<") - (token == ">")

    @property
    def _next(self) -> str:
        return self._tokens[-1] if self._tokens else ""

    def _take(self) -> str:
        self._previous = self._tokens.pop() if self._tokens else ""
        return self._previous

    def _takes(self, token: str) -> bool:
        return self._next == token and bool(self._take())

    def _mismatch(self, wanted: str) -> _MismatchError:
        # Long enough to recognize any name.
        message = f"expected {wanted} after '{self._previous[:60]}', but found '{self._next[:60]}'"
        form = _SEQUENCES.get(self._inside[-1], "") if self._inside else ""
        if " " in form:
            shown = " ".join(_SHOWN.get(item, item) for item in form.split() if item != "|")
            message += f"; the form is {self._inside[-1]}<{shown.replace(' ,', ',')}>"
        return _MismatchError(message)


def _twin(name: str, first: str) -> str | None:
    """Two dialects have a lowering_config, and its first token tells which is meant."""
    meant = {"{": "#iree_gpu.lowering_config", "tile_sizes": "#iree_codegen.lowering_config"}
    return meant[first] if name in meant.values() and meant.get(first, name) != name else None


def _is_missing(name: str) -> bool:
    dialect, _, own = name.partition(".")
    return (
        bool(own)
        and dialect in _OTHERS
        and name not in _KNOWN
        and own not in _OTHERS[dialect].split()
    )


def _meant(name: str) -> str | None:
    """The attribute of which this name is a misspelling."""
    if name in _KNOWN or not name.startswith("#"):
        return None
    alike = [
        known
        for known in _KNOWN
        if get_close_matches(name.partition(".")[2], [known.partition(".")[2]], 1, _TYPO_LIKENESS)
        and not known.startswith("#iree_cpu")
    ]
    same = [known for known in alike if known.partition(".")[2] == name.partition(".")[2]]
    return next(iter(get_close_matches(name, same or alike, 1, 0)), None)

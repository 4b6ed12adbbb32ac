"""The catalogue of rules. Their names are stable; docs/rules.md explains each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial

from kconfig.schedule.arrays import Mask
from kconfig.schedule.defects import Defect, catalogue


class Ground(Enum):
    """Why breaking a rule is bad. The first six make an error, the rest a warning."""

    MALFORMED = auto()
    DEVICE = auto()
    OWNERSHIP = auto()
    """Some element gets no value, or a wrong one."""
    MISCOMPILED = auto()
    """IREE builds it without a word, and the code is wrong or never ends."""
    COMPILER = auto()
    """IREE cannot compile it."""
    REQUEST = auto()
    """It goes against a pin or a split constraint."""
    FRAGILE = auto()
    """IREE often fails on it. The search never picks such a config."""
    WASTEFUL = auto()
    """The search picks such a config only where it has no other."""


@dataclass(frozen=True)
class Verdict:
    """Which candidates break a rule, and the words for it when there is only one."""

    rule: "Rule"
    broken: Mask
    explain: Callable[[], str]
    defect: Defect | None = None

    def finding(self) -> "Finding":
        return Finding(self.rule, self.explain(), defect=self.defect)


@dataclass(frozen=True)
class Finding:
    """One schedule's breach of one rule."""

    rule: "Rule"
    message: str
    defect: Defect | None = field(default=None, kw_only=True)

    def __str__(self) -> str:
        named = f" (defect {self.defect.name})" if self.defect else ""
        return f"{self.message}{named} [{self.rule.name}]"


@dataclass(frozen=True)
class Rule:
    name: str
    ground: Ground
    final: bool = False
    """Whether figures derived from a config that breaks it mean nothing."""

    @property
    def is_error(self) -> bool:
        return self.ground not in (Ground.FRAGILE, Ground.WASTEFUL)

    def broken_if(self, broken: Mask, template: str, **figures: object) -> Verdict:
        return Verdict(self, broken, partial(_worded, template, figures))


def _worded(template: str, figures: Mapping[str, object]) -> str:
    """A figure that is a function is called only when the message is wanted."""
    return template.format(**{k: v() if callable(v) else v for k, v in figures.items()})


MALFORMED_CONFIG = Rule("malformed-config", Ground.MALFORMED, final=True)
UNKNOWN_KEY = Rule("unknown-key", Ground.MALFORMED)
LIST_LENGTH = Rule("list-length", Ground.MALFORMED, final=True)
BASIS = Rule("basis", Ground.MALFORMED, final=True)
POSITIVE_SIZE = Rule("positive-size", Ground.MALFORMED, final=True)
ONE_LAUNCH = Rule("one-launch", Ground.MALFORMED)
INTRINSIC_TYPE = Rule("intrinsic-type", Ground.MALFORMED)
INTRINSIC_OP = Rule("intrinsic-op", Ground.MALFORMED, final=True)

THREAD_LIMIT = Rule("thread-limit", Ground.DEVICE)
AXIS_LIMIT = Rule("axis-limit", Ground.DEVICE)
SUBGROUP_SIZE = Rule("subgroup-size", Ground.DEVICE)
INTRINSIC_TARGET = Rule("intrinsic-target", Ground.DEVICE)
SHARED_MEMORY = Rule("shared-memory", Ground.DEVICE)
GRID_LIMIT = Rule("grid-limit", Ground.DEVICE)
GRID_THREADS = Rule("grid-threads", Ground.DEVICE)
BUFFER_LIMIT = Rule("buffer-limit", Ground.DEVICE)
LOOP_LIMIT = Rule("loop-limit", Ground.DEVICE)

WHOLE_SUBGROUPS = Rule("whole-subgroups", Ground.OWNERSHIP)
THREAD_COVERAGE = Rule("thread-coverage", Ground.OWNERSHIP)
MISALIGNED_VECTOR = Rule("misaligned-vector", Ground.OWNERSHIP)
LANE_COVERAGE = Rule("lane-coverage", Ground.OWNERSHIP)
SHARED_REDUCTION = Rule("shared-reduction", Ground.OWNERSHIP)

REPEATED_UPDATE = Rule("repeated-update", Ground.MISCOMPILED)
SUBGROUP_COUNT = Rule("subgroup-count", Ground.MISCOMPILED)
LOST_PARTIAL_SUMS = Rule("lost-partial-sums", Ground.MISCOMPILED)
PRIVATE_RESULT = Rule("private-result", Ground.MISCOMPILED)
PARTIAL_STEP = Rule("partial-step", Ground.MISCOMPILED)
PROMOTED_RESULT = Rule("promoted-result", Ground.MISCOMPILED)
TRANSPOSED_RESULT = Rule("transposed-result", Ground.MISCOMPILED)
FRAGMENT_ORDER = Rule("fragment-order", Ground.MISCOMPILED)
PATCH_ORDER = Rule("patch-order", Ground.MISCOMPILED)
ENDLESS_LOOP = Rule("endless-loop", Ground.MISCOMPILED)
PADDED_TERMS = Rule("padded-terms", Ground.MISCOMPILED)
PRIVATE_INPUT = Rule("private-input", Ground.MISCOMPILED)
FILL_RACE = Rule("fill-race", Ground.MISCOMPILED)
SHARED_ACCUMULATOR = Rule("shared-accumulator", Ground.MISCOMPILED)
UNSAFE_DEFAULT = Rule("unsafe-default", Ground.MISCOMPILED)

VECTOR_WIDTH = Rule("vector-width", Ground.COMPILER)
TILE_DISTRIBUTION = Rule("tile-distribution", Ground.COMPILER)
COPY_DISTRIBUTION = Rule("copy-distribution", Ground.COMPILER)
PADDED_IMAGE = Rule("padded-image", Ground.COMPILER)
SWIZZLE_PADDING = Rule("swizzle-padding", Ground.COMPILER)
UNCONFIGURED_OP = Rule("unconfigured-op", Ground.COMPILER)

PIN = Rule("pin", Ground.REQUEST)
SPLIT_CONSTRAINT = Rule("split-constraint", Ground.REQUEST)
SPLIT_CHUNKS = Rule("split-chunks", Ground.REQUEST)

FRAGILE_CONFIG = Rule("fragile-config", Ground.FRAGILE)
CONFIG_DROPPED = Rule("config-dropped", Ground.WASTEFUL)
UNREAD_CONFIG = Rule("unread-config", Ground.WASTEFUL)
OLD_SPELLING = Rule("old-spelling", Ground.WASTEFUL)
UNUSED_ENTRY = Rule("unused-entry", Ground.WASTEFUL)
DYNAMIC_GRID = Rule("dynamic-grid", Ground.WASTEFUL)
SURPLUS_THREADS = Rule("surplus-threads", Ground.WASTEFUL)
EXTRA_TRIPS = Rule("extra-trips", Ground.WASTEFUL)
REGISTER_SPILL = Rule("register-spill", Ground.WASTEFUL)
MASKED_TILE = Rule("masked-tile", Ground.WASTEFUL)
VIRTUAL_THREADS = Rule("virtual-threads", Ground.WASTEFUL)
USELESS_STAGING = Rule("useless-staging", Ground.WASTEFUL)
SPLIT_BALANCE = Rule("split-balance", Ground.WASTEFUL)

ALL_RULES = tuple(value for value in list(globals().values()) if isinstance(value, Rule))
_BY_NAME = {rule.name: rule for rule in ALL_RULES}


def defect_if(name: str, broken: Mask, /, **figures: object) -> Verdict:
    """The verdict for one entry of defects.toml, whose message takes the figures."""
    defect = catalogue()[name]
    return Verdict(_BY_NAME[defect.rule], broken, partial(_worded, defect.message, figures), defect)

"""The flags of one build: the target's and the user's, sorted by which compile needs them."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import combinations
from pathlib import Path

from kconfig.targets.families import families
from kconfig.targets.target import Target

_RESERVED = "o", "compile-to", "compile-mode", "split-input-file", "help", "version"
_OF_INPUT = "compile-from", "iree-input-type"
_WRITES = re.compile(r"dump|print|timing|statistics|export|remarks|reproducer|debug-only")
"""In the names of flags whose purpose is some output beside the module."""
_OF_MODULE = re.compile(
    r"output-format|iree-vm-|iree-hal-substitute-executable-object|iree-parameter-"
)
_OF_PRINTER = re.compile(
    r"mlir-(elide|print-(op-generic|local-scope|debuginfo))|emit-mlir-bytecode"
)
"""These would change the text that passes from one compile to the next."""
_SPEC_PATH, _SPEC_LIBRARY = (families()[name].spec_flag.lstrip("-") for name in ("amd", "nvidia"))
_SUBSTITUTES_CONFIG = "iree-hal-substitute-executable-configuration"
"""It goes by a dispatch's name, which a dispatch does not have while it is compiled."""
_SEPARATOR = re.compile("[=,@]")
_MOST_SEPARATORS = 32
"""Any two of a flag's may enclose a path. Only a pass pipeline has more."""


class FlagError(ValueError):
    """A flag that cannot be passed on."""


@dataclass(frozen=True)
class Flags:
    given: tuple[str, ...]

    @staticmethod
    def of(target: Target, user: Sequence[str] = ()) -> "Flags":
        """The user's flag stands in for the target's of the same name. Raises `FlagError`."""
        joined = _joined(_with_response_files(user))
        names = set(map(_name, joined))
        for name in sorted(names):
            if name in _RESERVED:
                why = "kconfig drives the stages"
                raise FlagError(f"IREE's flag {name} cannot be passed on: {why}")
            if name.startswith(_SUBSTITUTES_CONFIG):
                advice = "edit the output of --save-mlir, and build that"
                raise FlagError(f"IREE's flag {name} would have no effect: {advice}")
        if "iree-hal-target-backends" in names:
            names.add("iree-hal-target-device")
        own = [flag for flag in target.iree_flags if _name(flag) not in names]
        passed = [flag for flag in joined if not _OF_PRINTER.match(_name(flag))]
        return Flags((*own, *(_heeded(flag, target) for flag in passed)))

    @property
    def starts_from_executables(self) -> bool:
        return any("compile-from=executable-" in flag for flag in self.given)

    @property
    def for_module(self) -> list[str]:
        return [flag for flag in self.given if _name(flag) not in _OF_INPUT]

    @property
    def for_kernels(self) -> list[str]:
        names = ((flag, _name(flag)) for flag in self.for_module)
        return [flag for flag, n in names if not _WRITES.search(n) and not _OF_MODULE.match(n)]

    @property
    def dumps_configurations(self) -> bool:
        return any(re.search("dump-executable-(config|bench)", _name(f)) for f in self.given)

    @property
    def watches_passes(self) -> bool:
        """Whether one prints IR, or changes the executables once they are formed."""
        return any(re.search("print-ir|substitute|preprocess-exec", _name(f)) for f in self.given)

    @property
    def has_spec(self) -> bool:
        return self.without_spec() != self

    def without_spec(self) -> "Flags":
        others = (f for f in self.given if _name(f) not in (_SPEC_PATH, _SPEC_LIBRARY))
        return replace(self, given=tuple(others))

    def adding(self, flag: str) -> "Flags":
        is_given = any(_name(each) == _name(flag) for each in self.given)
        return self if is_given else replace(self, given=(*self.given, flag))


def paths_in(flag: str) -> Iterator[Path]:
    """The files and folders that a flag may name. A path may itself hold a separator."""
    cuts = [match.start() for match in _SEPARATOR.finditer(flag)][:_MOST_SEPARATORS]
    for start, end in combinations([*cuts, len(flag)], 2):
        path = Path(flag[start + 1 : end])
        try:
            if start + 1 < end and path.exists():
                yield path
        except (OSError, ValueError):  # Most values name no file.
            continue


def file_digests(flags: Sequence[str]) -> Iterator[str]:
    """Of the files that flags name, such as a tuning spec: a change there changes the code."""
    for path in (path for flag in flags for path in paths_in(flag)):
        try:
            files = sorted(path.iterdir()) if path.is_dir() else [path]
            yield from (sha256(each.read_bytes()).hexdigest() for each in files if each.is_file())
        except OSError:  # The compiler will say so.
            continue


def _heeded(flag: str, target: Target) -> str:
    """Only the ROCm back end reads a tuning spec through the usual flag."""
    if _name(flag) != _SPEC_PATH:
        return flag
    own, path = target.family.spec_flag, flag.partition("=")[2]
    if "@" in path and _name(own) == _SPEC_LIBRARY:
        raise FlagError(f"for {target.name}, IREE cannot read a tuning spec whose path has an @")
    return f"{own}={path}"


def _name(flag: str) -> str:
    return flag.lstrip("-").partition("=")[0]


def _with_response_files(words: Sequence[str]) -> Iterator[str]:
    for word in words:
        try:
            yield from shlex.split(Path(word[1:]).read_text()) if word.startswith("@") else [word]
        except (OSError, ValueError) as error:
            raise FlagError(f"cannot read the flags in {word[1:]}: {error}") from None


def _joined(words: Iterator[str]) -> list[str]:
    """`--flag value` becomes `--flag=value`."""
    flags: list[str] = []
    for word in words:
        if word.startswith("-"):
            flags.append(word)
        elif flags and "=" not in flags[-1]:
            flags[-1] += f"={word}"
        else:
            raise FlagError(f"expected one of IREE's flags, not {word!r}")
    return flags

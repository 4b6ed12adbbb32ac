"""All the files that one command reads and writes, so that no output destroys another of them."""

import errno
import os
import stat
from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product

from kconfig.cli.output import Data, OutputError, descriptor_of, staged
from kconfig.workflows.flag_files import files_named_in

# Each by its key among the parsed arguments, with what the usage line calls it.
_TEXTS = {"file": "FILE", "model": "--model", "tuning_spec": "--tuning-spec"}
"""Inputs for which `-` is stdin."""
_INPUTS = {
    "tuning_record": "--tuning-record",
    "input": "--input",
    "expected": "--expected",
    "target": "--target",
}
_OUTPUTS = {
    "record": "--record",
    "report": "--report",
    "save_mlir": "--save-mlir",
    "save_dispatch": "--save-dispatch",
    "bundle": "--bundle",
    "launch": "--launch",
    "html": "--html",
    "results": "--output",
    "output": "-o",
}
_PASS_OPTIONS = "record", "target"
_STDIN, _STDOUT, _STDERR = range(3)


class OverwriteError(Exception):
    """A command line on which one file would be written over another."""


@dataclass(frozen=True)
class _File:
    role: str
    name: str
    descriptor: int | None = None
    """Set for a stream that the shell has opened."""

    @property
    def identity(self) -> object:
        """Equal for all names of one file, even a future one. None for a pipe or a device."""
        try:
            try:
                status = os.stat(self.name if self.descriptor is None else self.descriptor)
            except FileNotFoundError:
                folder, last = os.path.split(os.path.realpath(self.name))
                status = os.stat(folder)
                return status.st_dev, status.st_ino, last
        except (OSError, ValueError):  # Reading or writing it will say what is wrong.
            return None
        return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


class Files:
    def __init__(
        self, arguments: Namespace, passes: Iterable[object] = (), *, rewrites: bool = False
    ) -> None:
        """Make it before anything is read. Raises `OverwriteError`.

        A command that `rewrites` writes FILE's own text to `-o`, which may therefore name FILE.
        """
        self._rewrites = rewrites
        self._inputs = list(_inputs(arguments, passes))
        self._outputs = [
            replace(each, descriptor=_STDOUT if each.name == "-" else descriptor_of(each.name))
            for each in _named(arguments, _OUTPUTS)
        ]
        self._rewritten = {name: _version(name) for name in self._check()}

    @property
    def takes_stdout(self) -> bool:
        """Whether an output goes there, so that text for the user must not."""
        return any(each.descriptor == _STDOUT for each in self._outputs)

    def write(self, outputs: Iterable[tuple[str, Data]]) -> None:
        """All or none. Raises `OutputError`, `OverwriteError` or `BrokenPipeError`."""
        self._check()  # A long run leaves time to move files and links.
        with staged(outputs):
            for name, version in self._rewritten.items():
                if _version(name) != version:
                    raise ChangedError(errno.EBUSY, "it has changed since it was read", name)

    def _check(self) -> list[str]:
        """Returns the outputs that rightly take the place of FILE."""
        standard = _File("stdout", "-", _STDOUT), _File("stderr", "-", _STDERR)
        outputs = [*self._outputs, *standard]
        # Streams share a file without loss, since each goes on where the last one ended.
        rivals = (p for p in combinations(outputs, 2) if any(f.descriptor is None for f in p))
        identities = {each: each.identity for each in (*self._inputs, *outputs)}
        rewritten = []
        for victim, output in (*product(self._inputs, outputs), *rivals):
            if identities[output] is None or identities[output] != identities[victim]:
                continue
            is_own_text = self._rewrites and (victim.role, output.role) == ("FILE", "-o")
            if is_own_text and output.descriptor is None:
                rewritten.append(output.name)
            elif not _is_a_device(victim):
                name = output.name if victim.name == "-" else victim.name
                name = "the file on stdin" if name == "-" else name
                raise OverwriteError(
                    f"{output.role} would overwrite {name}, which is also given as {victim.role}"
                )
        return rewritten


class ChangedError(OutputError):
    """FILE was edited while the command ran, and writing it would lose the edit."""


def _named(arguments: Namespace, roles: dict[str, str]) -> Iterator[_File]:
    for key, role in roles.items():
        given = getattr(arguments, key, None)
        yield from (
            _File(role, name) for name in (given if isinstance(given, list) else [given]) if name
        )


def _inputs(arguments: Namespace, passes: Iterable[object]) -> Iterator[_File]:
    texts = _named(arguments, _TEXTS)
    yield from (replace(each, descriptor=_STDIN) if each.name == "-" else each for each in texts)
    others = list(_named(arguments, _INPUTS))
    for each, option in product(passes, _PASS_OPTIONS):
        if name := getattr(each, option, None):
            others.append(_File(f"the pass option {option}", name))
    for flag in getattr(arguments, "passed_on", ()):
        others += [_File("the value of one of IREE's flags", name) for name in files_named_in(flag)]
    for each in getattr(arguments, "parameters", ()):
        others += [_File("--parameters", name) for name in files_named_in(f"={each}")]
    # A target is read without the spaces around it.
    yield from (replace(f, name=f.name.strip()) if _is_target(f) else f for f in others)


def _is_target(file: _File) -> bool:
    return file.role.endswith("target")


def _is_a_device(file: _File) -> bool:
    """A device's name comes before a file of that name, so an output is free to have it."""
    from kconfig.workflows.targets import names_a_device  # `kconfig-opt --help` needs no targets.

    return _is_target(file) and names_a_device(file.name)


def _version(name: str) -> object:
    try:
        status = os.stat(name)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

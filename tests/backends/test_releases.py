"""What kconfig does with other releases of IREE than those that it knows."""

import pytest

from kconfig.backends.iree import toolchain
from kconfig.backends.iree.toolchain import Toolchain
from kconfig.kernel.computation import CannotRunError
from kconfig.schedule.releases import NEWEST, RELEASES
from kconfig.targets.table import named_target
from kconfig.workflows.building.notes import on_tools

TARGET = named_target("gfx942")


@pytest.fixture
def installed(tmp_path_factory, monkeypatch):
    """Each call installs a compiler elsewhere, which can only say its version."""

    def install(version):
        compiler = tmp_path_factory.mktemp("iree") / "iree-compile"
        compiler.write_text(f"#!/bin/sh\necho 'IREE compiler version {version} @ 5332c'\n")
        compiler.chmod(0o755)
        monkeypatch.setattr(toolchain, "find_tool", lambda: str(compiler))
        return Toolchain(TARGET)

    return install


@pytest.mark.parametrize("release", ["3.9", "3.11"])
def test_an_old_release_is_refused_before_it_compiles(release, installed):
    needed = f"IREE {release} is installed, but kconfig needs {RELEASES[0]} to {NEWEST}"
    with pytest.raises(CannotRunError, match=needed):
        installed(f"{release}.0").lower([b""], "input")


@pytest.mark.parametrize("version", ["3.100.0", "4.0.0rc1", "(unknown)"])
def test_a_newer_release_is_taken_with_a_note(version, installed):
    (note,) = on_tools(TARGET, installed(version))
    assert "all the defects" in note.message


def test_a_known_release_has_one_key_wherever_it_is_installed(installed):
    first, again, other = map(installed, (f"{NEWEST}.0", f"{NEWEST}.0", f"{RELEASES[0]}.0"))
    assert first.key("kernel") == again.key("kernel") != other.key("kernel")
    assert not [*on_tools(TARGET, first), *on_tools(TARGET, other)]

"""Runs the commands that the README and the manual show."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
MEASURED = re.compile(r"(?<=largest error )[\d.e+-]+|(?<=; )[\d.e+-]+ [mu]?s\b")
"""What `kconfig run` prints differently on each machine."""


def commands_of(page):
    """Each with its output, where the page shows that. `make` and `pip` are what CI itself runs."""
    for language, block in re.findall(r"```(console|sh)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "console":
            yield from re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE)
        else:
            lines = block.splitlines()
            yield from ((line, None) for line in lines if not line.startswith(("make", "pip")))


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if any(commands_of(page))])
def test_commands_do_what_the_page_shows(name, tmp_path, needs_iree, needs_adapter):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    for command, shown in commands_of(PAGES[name]):
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if command.startswith("curl") and done.returncode:
            pytest.skip("the tutorial's model cannot be downloaded")
        assert shown is None or MEASURED.sub("", done.stdout) == MEASURED.sub("", shown)
        assert done.returncode == int("error:" in (shown or "")), done.stdout


def test_the_tools_take_the_flags_that_the_pages_give_them(monkeypatch, capsys):
    """In full they run for minutes, or on data that is no part of the repository."""
    flags = {}
    for page in PAGES.values():
        for tool, rest in re.findall(r"-m (tools(?:\.\w+)+)([^`\n]*)", page.read_text()):
            flags.setdefault(tool, set()).update(re.findall(r"--[\w-]+", rest))
    assert flags
    monkeypatch.setattr(sys, "argv", ["tool", "--help"])
    for tool, shown in flags.items():
        monkeypatch.delitem(sys.modules, tool, raising=False)
        with pytest.raises(SystemExit, match="0"):
            runpy.run_module(tool, run_name="__main__")
        assert shown <= set(re.findall(r"--[\w-]+", capsys.readouterr().out)), tool


def test_links_lead_somewhere():
    for page in PAGES.values():
        for link, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text()):
            linked = page.parent / link if link else page
            assert linked.exists(), f"{page.name} links to {link}"
            assert not anchor or anchor in anchors_of(linked), f"{page.name}: {link}#{anchor}"


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", PAGES)
def test_the_source_files_that_a_page_names_exist(name):
    files = [
        path.as_posix()
        for top in ("kconfig", "tests", "tools")
        for path in (ROOT / top).rglob("*.py")
    ]
    named = set(re.findall(r"`((?:[a-z_]+/)+[a-z_]+\.py)`", PAGES[name].read_text()))
    assert {each for each in named if not any(path.endswith(f"/{each}") for path in files)} == set()

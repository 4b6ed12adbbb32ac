"""Fixtures for what lies outside the repository: the shared material, and IREE."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from kconfig.backends.iree.toolchain import has_iree
from kconfig.backends.webgpu.adapter import find_adapter
from kconfig.kernel.computation import CannotRunError
from tools.checks import compiler

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    """What starts a compiler, a driver or a browser is no part of the quick tier."""
    items.sort(key=lambda item: "tutorial" not in item.name)  # The longest test must not come last.
    for item in items:
        if {"need", "shared"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def own_build_cache(tmp_path_factory: pytest.TempPathFactory) -> None:
    """No test reads or fills the user's."""
    os.environ["KCONFIG_CACHE_DIR"] = str(tmp_path_factory.mktemp("build-cache"))


@pytest.fixture(scope="session")
def shared() -> Path:
    if not SHARED.is_dir():
        pytest.skip("../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def need() -> Callable[[object, str], None]:
    """Skips without something, except in CI, where a skip would hide that nothing was compared."""

    def check(present: object, why_not: str) -> None:
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(why_not)

    return check


@pytest.fixture(scope="session")
def needs_iree(need: Callable[[object, str], None]) -> None:
    need(has_iree(), "IREE is not installed")


@pytest.fixture(scope="session")
def iree_opt(needs_iree: None) -> Callable[..., str]:
    """Runs `iree-opt` with flags on a text, and returns the IR with aliases written out."""

    def run(text: str, *flags: str) -> str:
        command = [compiler.find_tool("iree-opt"), "--mlir-print-local-scope", *flags]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def needs_adapter(need: Callable[[object, str], None]) -> None:
    # Software Vulkan compiles faster without LLVM's optimiser.
    os.environ.setdefault("GALLIVM_PERF", "nopt")
    try:
        find_adapter()
    except CannotRunError as error:
        need(False, str(error))

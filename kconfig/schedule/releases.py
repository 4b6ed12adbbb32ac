"""The releases of IREE that kconfig knows. It writes and judges configs as the newest has them."""

RELEASES = "3.12", "3.13", "3.14"
"""`tools/checks/defects.py` has run on each. The `iree` extra in pyproject.toml has them too."""
NEWEST = RELEASES[-1]


def is_too_old(release: str) -> bool:
    """A compiler without a version was built from source, and is taken to be new."""
    return bool(release) and _numbers(release) < _numbers(RELEASES[0])


def _numbers(release: str) -> list[int]:
    return [int(number) for number in release.split(".")]

"""The files that IREE's flags name, which no output may overwrite."""


def files_named_in(flag: str) -> list[str]:
    from kconfig.backends.iree.flags import paths_in  # Most commands have no such flags.

    return [str(path) for path in paths_in(flag) if path.is_file()]

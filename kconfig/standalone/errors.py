"""The one failure that passes from a worker process to its parent."""


class CannotRunError(Exception):
    """A valid kernel that a back end cannot run. The message says why."""

"""How work in another process ends without a result."""


class CannotRunError(Exception):
    """A valid kernel that a back end cannot run. The message says why."""


class StoppedError(Exception):
    """The work was called off."""

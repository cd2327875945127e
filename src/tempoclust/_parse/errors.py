"""Why names cannot be read. Callers add the remedy, which depends on what they take."""

from collections.abc import Sequence


class NoTimesError(ValueError):
    """The names do not state times."""

    def __init__(self, message: str, untimed: Sequence[str] = ()) -> None:
        super().__init__(message)
        #: The names without a time, if the others have one.
        self.untimed = list(untimed)


class AmbiguousTimesError(ValueError):
    """The names can be read in two ways. The message gives both."""

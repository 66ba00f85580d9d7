"""The failures that users are meant to read."""

EMPTY_LAYER = "The layer is empty. Select a layer that has paint on it."


class UnderpaintError(Exception):
    """A failure whose message, one line long, names the cause and the way out."""


class Cancelled(UnderpaintError):
    """The user stopped the work. Raise it from a progress callback to stop the engine."""

    def __init__(self, message: str = "Canceled.") -> None:
        super().__init__(message)

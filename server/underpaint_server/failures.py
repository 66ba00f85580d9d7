"""Any exception, in words that a user can act on."""

from underpaint_common.errors import UnderpaintError

_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "not enough memory")  # torch's wordings


def explain(error: Exception) -> UnderpaintError:
    if isinstance(error, UnderpaintError):
        return error
    text = " ".join(str(error).split())
    if isinstance(error, MemoryError) or any(wording in text for wording in _OUT_OF_MEMORY):
        return UnderpaintError("There is not enough memory for this picture. Scale it down, or use a part of it.")
    return UnderpaintError(f"Underpaint failed unexpectedly ({type(error).__name__}: {text}). Please report this.")

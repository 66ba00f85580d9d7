"""Split a painting into flat shapes and paintable texture controls."""

import os
from typing import TYPE_CHECKING, Any

# On Linux, torch then maps large tensors in huge pages. Page faults are half the time of a large picture.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# What Apple's device lacks then runs on the CPU instead of failing.
os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")

from underpaint.api import decompose, load, repredict
from underpaint.document import Document
from underpaint_common import __version__
from underpaint_common.errors import Cancelled, NothingRecolored, UnderpaintError

if TYPE_CHECKING:
    from underpaint.networks import train

__all__ = [
    "Cancelled",
    "Document",
    "NothingRecolored",
    "UnderpaintError",
    "__version__",
    "decompose",
    "load",
    "repredict",
    "train",
]


def __getattr__(name: str) -> Any:
    """Only those who train pay for importing the networks."""
    if name != "train":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from underpaint.networks import train

    return train

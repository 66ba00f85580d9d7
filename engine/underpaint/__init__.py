"""Split a painting into flat shapes and paintable texture controls."""

import os

# On Linux, torch then maps large tensors in huge pages. Page faults are half the time of a large picture.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# What Apple's device lacks then runs on the CPU instead of failing.
os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")

from underpaint.api import decompose, load, repredict
from underpaint.document import Document
from underpaint_common import __version__
from underpaint_common.errors import Cancelled, NothingRecolored, UnderpaintError

__all__ = [
    "Cancelled",
    "Document",
    "NothingRecolored",
    "UnderpaintError",
    "__version__",
    "decompose",
    "load",
    "repredict",
]

"""Choosing where the engine runs."""

import torch

from underpaint_common.errors import UnderpaintError


def pick_device(name: str | torch.device = "auto") -> torch.device:
    """The named device, or for "auto" the best one at hand: CUDA, then Apple's, then the CPU."""
    at_hand = {"cuda": torch.cuda.is_available, "mps": torch.backends.mps.is_available, "cpu": lambda: True}
    if name == "auto":
        return torch.device(next(kind for kind, available in at_hand.items() if available()))
    kind, _, index = str(name).partition(":")
    if kind in at_hand and at_hand[kind]():
        if not index:
            return torch.device(kind)
        if index.isdecimal() and int(index) < torch.get_device_module(kind).device_count():
            return torch.device(kind, int(index))
    usable = ", ".join(kind for kind, available in at_hand.items() if available())
    raise UnderpaintError(f"This machine has no device {str(name)!r}. Use one of: auto, {usable}.")

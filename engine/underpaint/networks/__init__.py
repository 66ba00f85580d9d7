"""Networks that predict masks from an abstraction, and their training (section 3.4 of the decomposition paper)."""

from collections.abc import Callable
from pathlib import Path

import torch

from underpaint.layers import Layers
from underpaint.networks import library, weights
from underpaint.networks.exemplar import Exemplar
from underpaint.networks.library import FOLDER_NAME, available, default_folder
from underpaint.networks.prediction import Predictor
from underpaint.networks.training import learn, train
from underpaint.progress import Progress
from underpaint_common.tools import NETWORK

__all__ = ["FOLDER_NAME", "Predictor", "available", "default_folder", "learn", "predictor", "train"]


def predictor(
    method: str, example: Callable[[], Layers], device: torch.device, folder: Path | None = None
) -> Predictor:
    """`method` is "network", a learned style's name, or the file of either kind of network.

    Only an arbitrary-style network calls `example`, for the style picture. It leaves out what is transparent there.
    """
    path = weights.SHIPPED if method == NETWORK else library.find(method, folder or default_folder())
    network, exemplar = weights.load_network(path, device)
    return Predictor(network, exemplar or Exemplar.of(example(), Progress()).to(device))

"""Moving each pixel by its own offset."""

import torch
from torch import Tensor

from underpaint.imaging.color import mix


def displace(image: Tensor, offset: Tensor) -> Tensor:
    """Sample `image` [..., C, H, W] bilinearly, `offset` [..., 2, H, W] pixels away along x and y.

    `grid_sample` scales its coordinates by the picture's size, so a region would round differently from the whole.
    """
    height, width = image.shape[-2:]
    whole = offset.detach().floor()
    across, down = (offset - whole).split(1, -3)
    x, y = whole.long().split(1, -3)
    x, y = x + torch.arange(width, device=image.device), y + torch.arange(height, device=image.device)[:, None]

    def at(column: Tensor, row: Tensor) -> Tensor:
        index = row.clamp(0, height - 1) * width + column.clamp(0, width - 1)
        return image.flatten(-2).gather(-1, index.expand_as(image).flatten(-2)).view_as(image)

    return mix(mix(at(x, y), at(x + 1, y), across), mix(at(x, y + 1), at(x + 1, y + 1), across), down)

"""Connected regions of a boolean picture."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor


def connected(mask: NDArray[np.bool], start: NDArray[np.bool]) -> NDArray[np.bool]:
    """The 8-connected regions of an [H, W] mask that overlap `start`."""
    labels, count = ndimage.label(mask, np.ones((3, 3)))
    reached = np.zeros(count + 1, bool)
    reached[labels[start & mask]] = True
    return reached[labels]


class Components:
    """The 8-connected regions of a [1, H, W] mask. Sums and verdicts have one entry for each region."""

    def __init__(self, mask: Tensor) -> None:
        members = mask[0].cpu().numpy()
        labels, self._count = ndimage.label(members, np.ones((3, 3)))
        pixels = np.flatnonzero(members)
        self._mask = mask
        self._pixels = torch.from_numpy(pixels).to(mask.device)
        self._regions = torch.from_numpy(labels.ravel()[pixels] - 1).to(mask.device)
        self.areas = self.sum(mask)

    def sum(self, values: Tensor) -> Tensor:
        return self._total(values.flatten()[self._pixels].float())

    def lengths(self) -> Tensor:
        """The length of a straight line whose pixels are as widely scattered as the region's."""
        width = self._mask.shape[-1]
        scatter = torch.zeros_like(self.areas)
        for position in ((self._pixels % width).float(), (self._pixels // width).float()):
            center = self._total(position) / self.areas
            scatter += self._total((position - center[self._regions]).square())
        return (12 * scatter / self.areas).sqrt()

    def where(self, verdicts: Tensor) -> Tensor:
        """The mask of the regions whose verdict is true."""
        chosen = self._mask.new_zeros(self._mask.shape)
        chosen.view(-1)[self._pixels] = verdicts[self._regions]
        return chosen

    def _total(self, members: Tensor) -> Tensor:
        return members.new_zeros(self._count).index_add_(0, self._regions, members)

"""Sparse attention from an abstraction's features to a style's.

Dense attention, as in SANet (Park and Lee 2019), averages many places of the style, which leaves flat, dead paint.
Here each node of a grid draws some places at random and keeps the one whose surroundings match its own best.
A cell then attends to four keys: those that lie to its four nodes' places as it lies to the nodes.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

STRIDE = 24  # cells between nodes; a node speaks for the cells up to its neighbors
_DRAWS = 32
_POOL, _TAPS = 8, 4  # surroundings are compared as 4 × 4 means of 8 × 8 cells
_GRAIN = 2  # cells between the places that can be drawn
_CORNERS = ((0, 0), (0, 1), (1, 0), (1, 1))


@dataclass(frozen=True)
class Keys:
    """A style's pieces, stacked from top to bottom into one sheet."""

    pooled: Tensor  # [rows / grain, columns / grain, C]: the means of the squares that start there
    places: Tensor  # [N, 2]: the rows and columns, in cells, that may be drawn

    @classmethod
    def of(cls, features: Tensor, coverage: Tensor) -> "Keys":
        """From [K, C, h, w] features and [K, 1, h, w] alpha."""
        pooled = functional.avg_pool2d(sheet(features.detach()).permute(2, 0, 1), _POOL, _GRAIN)
        covered = functional.avg_pool2d(functional.avg_pool2d(coverage, _GRAIN), 2 * STRIDE // _GRAIN, 1)[:, 0]
        piece, row, column = torch.nonzero(covered >= covered.max() * 0.98).T
        places = torch.stack([piece * features.shape[2] + row * _GRAIN, column * _GRAIN], 1) + STRIDE
        return cls(pooled.permute(1, 2, 0).contiguous(), places)


def sheet(pieces: Tensor) -> Tensor:
    """[K, C, h, w] to [K × h, w, C]."""
    return pieces.permute(0, 2, 3, 1).flatten(0, 1).contiguous()


@torch.no_grad()
def choose(queries: Tensor, keys: Keys, first_node: tuple[int, int], seed: int) -> Tensor:
    """[rows + 1, columns + 1, 2]: each node's place, for [C, rows × stride, columns × stride] queries.

    The draws depend only on the seed and on where a node is in the stack, which is `first_node` for the first.
    """
    half = _POOL * _TAPS // 2
    means = functional.avg_pool2d(functional.pad(queries, [half] * 4, mode="replicate"), _POOL)
    around = means.unfold(1, _TAPS, STRIDE // _POOL).unfold(2, _TAPS, STRIDE // _POOL).permute(1, 2, 3, 4, 0)
    draws = _draws(around.shape[0], around.shape[1], first_node, seed) * len(keys.places)
    places = keys.places[torch.from_numpy(draws.astype(np.int64)).to(queries.device)]  # [.., draws, 2]
    taps = (places[..., None] + torch.arange(-half, half, _POOL, device=queries.device)) // _GRAIN
    found = keys.pooled[taps[..., 0, :, None], taps[..., 1, None, :]]  # [.., draws, taps, taps, C]
    best = (found - around[:, :, None]).square_().sum((3, 4, 5)).argmin(2)
    return places.take_along_dim(best[..., None, None], 2)[:, :, 0]


def gather(values: Tensor, places: Tensor, scale: int = 1) -> Tensor:
    """[4, H, W, C]: what each corner's node offers to each cell, or to each pixel, from a `sheet` of that scale."""
    side, width = STRIDE * scale, values.shape[1]
    rows, columns = places.shape[0] - 1, places.shape[1] - 1
    nodes = (places[..., 0] * width + places[..., 1]) * scale
    starts = torch.stack([nodes[y : y + rows, x : x + columns] - (y * width + x) * side for y, x in _CORNERS])
    steps = torch.arange(side, device=values.device)
    index = starts[:, :, None, :, None] + (steps[:, None, None] * width + steps)
    return values.flatten(0, 1).index_select(0, index.flatten()).view(4, rows * side, columns * side, -1)


def nearness(height: int, width: int, device: torch.device) -> Tensor:
    """[4, H, W]: the logarithm of a window around each corner's node, which ends at the next node."""

    def along(size: int, far: int) -> Tensor:
        position = (torch.arange(size, device=device) % STRIDE + 0.5) / STRIDE
        return ((position - far) * (torch.pi / 2)).cos().log()

    return torch.stack([along(height, y)[:, None] + along(width, x) for y, x in _CORNERS])


def _draws(rows: int, columns: int, first_node: tuple[int, int], seed: int) -> np.ndarray:
    left, top = first_node
    streams = (np.random.PCG64([seed % 2**64, row]).advance(left * _DRAWS) for row in range(top, top + rows))
    return np.stack([np.random.Generator(stream).random((columns, _DRAWS)) for stream in streams])

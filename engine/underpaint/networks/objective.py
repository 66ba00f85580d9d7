"""What training lowers: a style loss and a content loss, through the filter pipeline (equations 5 to 8)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from underpaint.encoding import Pixels, to_pixels
from underpaint.filters import pipeline
from underpaint.filters.guides import Guides
from underpaint.imaging.blur import gaussian
from underpaint.networks.exemplar import SMALLEST_SIDE, Exemplar
from underpaint.networks.height import height_for
from underpaint.networks.model import Network
from underpaint.networks.palette import Palette
from underpaint.progress import Progress
from underpaint.shapes.superpixels import superpixels
from underpaint.style.losses import Statistics, content_loss, grams, moments, style_loss
from underpaint.style.vgg import Vgg
from underpaint_common.filters import MASKS

LAYERS = ("relu1_2", "relu2_2", "relu3_3")
_CONTENT_LAYER, _CONTENT_WEIGHT = "relu3_3", 0.02
_CROP = SMALLEST_SIDE
_SPACINGS = (5.0, 11.0)  # cells across a segment; a decomposition's default is 7
_SAMPLE_CROPS = 3


@dataclass(frozen=True)
class _Source:
    exemplar: Exemplar
    palette: Palette


class Objective:
    """Each step textures two crops in one style, both segmented at random.

    One is from the style picture, and is held to its own statistics, which teaches what texture goes where.
    The other is from any picture, turned, scaled and given the style's palette, and is held to the style's.
    """

    def __init__(self, styles: Sequence[Exemplar], others: Sequence[Exemplar], vgg: Vgg, single: bool) -> None:
        self._sources = [_Source(each.coarse(), Palette.of(each.abstraction)) for each in (*styles, *others)]
        self._style_count, self._vgg, self._single = len(styles), vgg, single
        self._summary = grams if single else moments
        self._known: dict[tuple[int, int], Statistics] = {}

    def __call__(self, network: Network, random: np.random.Generator) -> Tensor:
        which = int(random.integers(self._style_count))
        style = self._sources[which]
        part = int(random.integers(len(style.exemplar.abstraction)))
        piece = style.exemplar.piece(part)
        crops = torch.stack([_crop(piece.painted[0], _CROP, random), self._foreign(style.palette, random)])
        with torch.no_grad():
            if (which, part) not in self._known:
                self._known[which, part] = self._summary(self._vgg(style.palette.neutral(piece.painted)))
            content = self._vgg(style.palette.neutral(crops))
            own, whole = self._summary(content), self._known[which, part]
        wanted = {layer: torch.cat([own[layer][:1], whole[layer]]) for layer in whole}
        shapes = torch.stack([_segmented(crop, random) for crop in crops])
        found = self._vgg(style.palette.neutral(_textured(network, shapes, piece, random)))
        # As shares of the targets' own size, so that a faint style counts as much as a bold one.
        size = style_loss({layer: torch.zeros_like(values) for layer, values in wanted.items()}, wanted)
        off_style = style_loss(self._summary(found), wanted) / (size + size.mean())
        target = content[_CONTENT_LAYER]
        off_content = content_loss(found[_CONTENT_LAYER], target) / target.square().mean()
        return ((off_style + 1e-4).sqrt() + _CONTENT_WEIGHT * off_content).mean()

    @torch.no_grad()
    def sample(self, network: Network) -> Pixels:
        """Rows of abstractions, of what the network makes of them, and of the first style; always the same ones."""
        random, style = np.random.default_rng(0), self._sources[0]
        shapes = torch.stack([_segmented(self._foreign(style.palette, random), random) for _ in range(_SAMPLE_CROPS)])
        pieces = style.exemplar.painted
        painted = torch.stack([_crop(pieces[index % len(pieces)], _CROP, random) for index in range(_SAMPLE_CROPS)])
        rows = torch.stack([shapes, _textured(network, shapes, style.exemplar, random), painted])
        return to_pixels(rows.permute(2, 0, 3, 1, 4).flatten(3).flatten(1, 2), np.dtype(np.uint8))

    def _foreign(self, palette: Palette, random: np.random.Generator) -> Tensor:
        source = self._sources[random.integers(len(self._sources))]
        picture = source.exemplar.painted[random.integers(len(source.exemplar.painted))]
        # Enlarged, a picture loses its own grain, as a fill or a photograph has none.
        side = min(round(_CROP * 2 ** random.uniform(-1.3, 1)), *picture.shape[1:])
        crop = functional.interpolate(_crop(picture, side, random)[None], _CROP, mode="bilinear", antialias=True)[0]
        if self._single:  # its own painting may be all that it has, whose shapes hold half the style already
            crop = gaussian(crop, random.uniform(0, 4))
        crop = crop.rot90(int(random.integers(4)), (1, 2))
        return palette.recolored(crop.flip(2) if random.integers(2) else crop, source.palette)


def _crop(picture: Tensor, side: int, random: np.random.Generator) -> Tensor:
    top, left = (int(random.integers(size - side + 1)) for size in picture.shape[1:])
    return picture[:, top : top + side, left : left + side]


def _segmented(picture: Tensor, random: np.random.Generator) -> Tensor:
    """With the number of segments, their compactness and the smoothing before them drawn at random."""
    segments = round(picture[0].numel() / random.uniform(*_SPACINGS) ** 2)
    smoothed = gaussian(picture, float(random.choice([0.0, 0.7, 1.2])))
    return superpixels(smoothed.contiguous(), segments, random.uniform(0.1, 0.6), Progress())


def _textured(network: Network, shapes: Tensor, exemplar: Exemplar, random: np.random.Generator) -> Tensor:
    style, pictures = network.encode(exemplar), []
    for abstraction in shapes:
        guides = Guides(abstraction, abstraction)
        found = network(abstraction, style, (0, 0), int(random.integers(2**32)))
        masks = {name: abstraction.new_full((1, 1, 1), mask.neutral) for name, mask in MASKS.items()}
        masks |= {**found.smoothing, "relief_height": height_for(found.brightening, guides.settings)}
        pictures.append(pipeline.run(masks, guides).clamp(0, 1))
    return torch.stack(pictures)

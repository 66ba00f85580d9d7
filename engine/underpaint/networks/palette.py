"""Taking color out of the comparison of styles. The filters keep hue, so all that a network can change is texture."""

from dataclasses import dataclass

import torch
from torch import Tensor

from underpaint.imaging.color import luma

_GRAY, _CONTRAST = 0.45, 0.2  # the mean and the deviation of brightness at which textures are compared
_LEAST_DEVIATION = 0.02


@dataclass(frozen=True)
class Palette:
    """The mean and the deviation of an abstraction's brightness, and of each channel's difference from it."""

    mean: Tensor  # [4, 1, 1]
    deviation: Tensor

    @classmethod
    def of(cls, abstraction: Tensor) -> "Palette":
        """From [..., 3, H, W]."""
        values = _split(abstraction).movedim(-3, 0).flatten(1)
        return cls(values.mean(1)[:, None, None], values.std(1).clamp(min=_LEAST_DEVIATION)[:, None, None])

    def recolored(self, picture: Tensor, own: "Palette") -> Tensor:
        """A picture whose palette is `own`, in this one."""
        tone, color = ((_split(picture) - own.mean) / own.deviation * self.deviation + self.mean).split([1, 3], -3)
        return (tone + color - luma(color)).clamp(0, 1)

    def neutral(self, picture: Tensor) -> Tensor:
        """[..., 1, H, W]: the brightness of a picture in this palette, with the palette's own taken out."""
        return (luma(picture) - self.mean[0]) / self.deviation[0] * _CONTRAST + _GRAY


def _split(color: Tensor) -> Tensor:
    tone = luma(color)
    return torch.cat([tone, color - tone], -3)

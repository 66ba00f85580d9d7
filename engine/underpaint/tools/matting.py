"""Refining an object's edge against the picture's pixels. Tensors are [C, H, W]."""

from dataclasses import dataclass

import torch
from scipy import ndimage
from torch import Tensor

from underpaint.decomposition import usual_spacing
from underpaint.imaging.blur import gaussian
from underpaint.imaging.components import connected
from underpaint.imaging.grid import enlarge, shrink, shrink_weighted
from underpaint.imaging.inpaint import push_pull
from underpaint.imaging.morphology import dilate
from underpaint.tools.likeness import Likeness

_TIPS = 3  # how many segments' widths a thin tip of the object may reach beyond its segments
_ALIKE = 11.0  # the distance up to which a pixel may be the object's
_FOREIGN = 24.0  # a color that is not the object's even when the object is all around it


@dataclass(frozen=True)
class Matte:
    """The picture is about `mix(behind, paint, alpha)`."""

    alpha: Tensor
    paint: Tensor
    behind: Tensor
    rim: Tensor  # 1 where the two are mixed
    presence: Tensor  # 1 on the object, fading along whatever leads away from it


def reach(scale: int) -> int:
    """How far the refined object may lie beyond the rough one."""
    return (_TIPS + 1) * usual_spacing(scale) + 2 * scale + 4


def refine(picture: Tensor, visible: Tensor, segments: Tensor, likeness: Likeness, scale: int) -> Matte:
    spacing, width = usual_spacing(scale), 1 + (scale + 1) // 2
    away, unlike = _distance_from(segments, scale), likeness.distance(picture).masked_fill_(~visible, _FOREIGN)
    # Where the object does not stand out from its surroundings, single pixels say nothing, and the segments decide.
    around, seen = shrink_weighted(unlike, ~segments * (unlike / _ALIKE).clamp_(0.1, 1), 2 * spacing, least=1e-6)
    around = enlarge(push_pull(around, (seen * 2).clamp(max=1)), 2 * spacing, unlike.shape)
    distinct = (around * (2 / _ALIKE) - 1.5).clamp_(0, 1)
    presence = (2 - away * 2 / (distinct * (_TIPS * spacing) + 2 * width)).clamp_(0, 1)
    sure = segments & ((distinct < 0.5) | ~dilate(~segments & visible, scale + 1))
    candidates = ((unlike < (around / 2).clamp_(max=_ALIKE)) & (presence > 0)) | (sure & (unlike < _FOREIGN))
    body = torch.from_numpy(connected(candidates[0].numpy(), (away < distinct * spacing / 2 + 1)[0].numpy()))[None]
    body |= dilate(body, width) & ~visible  # nothing shows through an edge that the alpha draws

    # Pixels along the edge are mixtures, so both sides take their color from further in where there is any.
    core, near = body & ~dilate(~body, 1), dilate(body, width)
    paint = push_pull(picture, torch.maximum(core, (body & (unlike <= -dilate(-unlike, 1))) * 0.3))
    apart = (picture - paint).abs_().sum(0, keepdim=True)
    purest = ~body & (apart >= dilate(apart, width) * 0.9)
    behind = push_pull(picture, (~near | purest).float())

    span = paint - behind
    alpha = (picture - behind).mul_(span).sum(0, keepdim=True) / span.square_().sum(0, keepdim=True).clamp_(min=1e-4)
    alpha = torch.maximum(alpha.clamp_(0, 1) * near, core)
    return Matte(alpha, paint, behind, gaussian(near.float(), 0.8) * ~core, presence)


def _distance_from(mask: Tensor, scale: int) -> Tensor:
    outside = shrink(mask.float(), scale)[0] == 0
    distance = torch.from_numpy(ndimage.distance_transform_edt(outside.numpy())).float()
    return enlarge(distance[None] * scale, scale, mask.shape)

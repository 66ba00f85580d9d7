"""Padding, slopes and changes of resolution."""

from collections.abc import Sequence

from torch import Tensor
from torch.nn import functional


def extend(image: Tensor, margin: int, axis: int | None = None) -> Tensor:
    """Repeat the border pixels outward, along both axes or one."""
    across, down = (0 if axis == -2 else margin), (0 if axis == -1 else margin)
    return functional.pad(image, (across, across, down, down), mode="replicate")


def slopes(image: Tensor) -> tuple[Tensor, Tensor]:
    """Central differences along x and y."""
    padded = extend(image, 1)
    return (
        (padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2]) * 0.5,
        (padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]) * 0.5,
    )


def shrink(image: Tensor, factor: int) -> Tensor:
    """The mean of each square cell of a [C, H, W] image. Cells at the far borders may be partial."""
    return image if factor == 1 else functional.avg_pool2d(image, factor, ceil_mode=True)


def shrink_weighted(image: Tensor, weight: Tensor, factor: int, least: float) -> tuple[Tensor, Tensor]:
    """Each cell's weighted mean, and its mean weight. Below a weight of `least`, the mean fades to 0."""
    cell_weight = shrink(weight.float(), factor)
    return shrink(image * weight, factor) / cell_weight.clamp(min=least), cell_weight


def enlarge(image: Tensor, factor: int, size: Sequence[int], mode: str = "bilinear") -> Tensor:
    """Undo `shrink`, for an image whose shape ended in `size`."""
    if factor == 1:
        return image
    large = functional.interpolate(image[None], scale_factor=factor, mode=mode)
    return large[0, :, : size[-2], : size[-1]]


def shrink_to_darkest(image: Tensor, factor: int) -> Tensor:
    return -functional.max_pool2d(-image, factor, ceil_mode=True)

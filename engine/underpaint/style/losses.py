"""Losses over VGG features. A style is kept as its statistics, which are small and computed once."""

import torch
from torch import Tensor

from underpaint.style.vgg import Features

Statistics = dict[str, Tensor]  # by layer, with the batch first


def grams(features: Features) -> Statistics:
    """Gram matrices (Gatys et al. 2016), [B, C, C], divided by C, H and W as in Johnson et al. 2016."""
    flat = {layer: values.flatten(2) for layer, values in features.items()}
    return {layer: values @ values.mT / values[0].numel() for layer, values in flat.items()}


def moments(features: Features) -> Statistics:
    """Each channel's mean and deviation, [B, 2, C], which the AdaIN loss compares (Huang and Belongie 2017)."""
    means = {layer: values.mean((2, 3), keepdim=True) for layer, values in features.items()}
    return {
        layer: torch.stack([mean[..., 0, 0], ((features[layer] - mean).square().mean((2, 3)) + 1e-5).sqrt()], 1)
        for layer, mean in means.items()
    }


def style_loss(found: Statistics, wanted: Statistics) -> Tensor:
    """[B]: the squared distance, summed over the layers. Of `grams` it is the Gram loss, of `moments` AdaIN's."""
    return torch.stack([(found[layer] - values).square().sum((1, 2)) for layer, values in wanted.items()]).sum(0)


def content_loss(found: Tensor, wanted: Tensor) -> Tensor:
    """[B]: the mean squared difference of one layer's features."""
    return (found - wanted).square().mean((1, 2, 3))

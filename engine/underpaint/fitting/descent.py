"""Gradient descent on masks."""

from collections.abc import Callable

import torch
from torch import Tensor

from underpaint.progress import Progress


def total_variation(masks: Tensor) -> Tensor:
    """The mean absolute step between neighbors, summed over the masks of an [M, H, W] tensor."""
    steps = masks.diff(dim=-1).abs().sum() + masks.diff(dim=-2).abs().sum()
    return steps / masks[0].numel()


def descend(
    start: Tensor,
    loss: Callable[[Tensor], Tensor],
    limits: tuple[Tensor, Tensor],
    steps: int,
    rate: float,
    progress: Progress,
) -> Tensor:
    """Adam with a falling rate, kept within `limits`.

    Written out because the first use of `torch.optim` imports the compiler, which takes longer than a fit.
    """
    values, momentum, energy = start.clone(), torch.zeros_like(start), torch.zeros_like(start)
    for step in progress.each(range(1, steps + 1)):
        with torch.enable_grad():
            trial = values.detach().requires_grad_()
            (slope,) = torch.autograd.grad(loss(trial), trial)
        momentum.lerp_(slope, 0.5 / (1 - 0.5**step))
        energy.lerp_(slope.square(), 0.1 / (1 - 0.9**step))
        values.addcdiv_(momentum, energy.sqrt().add_(1e-12), value=-rate * (1 - (step - 1) / steps))
        values.clamp_(*limits)
    return values

"""The filters against outside implementations, and their gradients against finite differences."""

import kornia
import numpy as np
import pytest
import torch
from scipy import ndimage

import pictures
from underpaint.filters import outlines, pipeline
from underpaint.filters.guides import Guides
from underpaint.imaging import blur, morphology
from underpaint.imaging.inpaint import push_pull
from underpaint_common.filters import MASKS

LEVEL = 1 / 255  # what an approximation may be off by, on average


def photo_tensor(width=64, height=48):
    return torch.tensor(pictures.photo(width, height) / 255).permute(2, 0, 1)


@pytest.mark.parametrize("stride", [1, 3])
@pytest.mark.parametrize("axis", [-1, -2])
def test_a_bilateral_pass_agrees_with_kornia(stride, axis):
    picture, sigma_range = photo_tensor(), 0.2
    ours = blur.bilateral_pass(picture, stride, axis, sigma_range)
    sigma = (2 * np.log(2)) ** -0.5  # the Gaussian whose three taps are 1, 2, 1
    window = (1, 3) if axis == -1 else (3, 1)
    # A pass with holes is an ordinary pass on every stride-th pixel.
    theirs = kornia.filters.bilateral_blur(
        picture[None, :, ::stride, ::stride], window, sigma_range, (sigma, sigma), "replicate", "l2"
    )[0]
    torch.testing.assert_close(ours[:, ::stride, ::stride][:, :-1, :-1], theirs[:, :-1, :-1], atol=1e-6, rtol=0)


def test_the_passes_together_are_near_a_full_bilateral_and_far_from_a_blur(document):
    shapes, strides, sigma = torch.tensor(document.abstraction).permute(2, 0, 1), [1, 2], 2.5**0.5
    full = kornia.filters.bilateral_blur(shapes[None], (9, 9), 0.2, (sigma, sigma), "replicate", "l2")[0]
    error = (blur.bilateral(shapes, strides, 0.2) - full).abs().mean()
    assert error < LEVEL
    assert error < 0.2 * (blur.binomial(shapes, strides) - full).abs().mean()


@pytest.mark.parametrize("sigma", [1, 1.6, 3, 8])
def test_the_gaussian_agrees_with_scipy(sigma):
    picture = photo_tensor()
    theirs = ndimage.gaussian_filter(picture.numpy(), (0, sigma, sigma), mode="nearest")
    assert np.abs(blur.gaussian(picture, sigma).numpy() - theirs).mean() < LEVEL


def test_xdog_agrees_with_the_published_formula_on_scipy():
    tone, sigma, p, epsilon, phi = photo_tensor(160, 120)[1:2], 2.0, 30.0, -0.25, 1.5
    narrow, wide = (ndimage.gaussian_filter(tone[0].numpy(), each, mode="nearest") for each in (sigma, 1.6 * sigma))
    sharpened = (1 + p) * narrow - p * wide - narrow
    theirs = np.where(sharpened >= epsilon, 1, 1 + np.tanh(phi * (sharpened - epsilon)))
    ours = outlines.xdog(outlines.difference_of_gaussians(tone, sigma), torch.tensor(p), epsilon, phi)[0].numpy()
    assert (theirs < 0.5).mean() > 0.1
    assert np.abs(ours - theirs).mean() < 0.02


def test_morphology_agrees_with_scipy():
    tone = photo_tensor()[:1]
    octagon = np.ones((5, 5), bool)
    octagon[::4, ::4] = False
    theirs = ndimage.grey_dilation(tone[0].numpy(), footprint=octagon, mode="nearest")
    assert np.array_equal(morphology.dilate(tone, 2)[0].numpy(), theirs)


def test_filling_keeps_what_is_trusted_and_takes_nothing_from_the_hole():
    picture, trust = photo_tensor(), torch.ones(1, 48, 64, dtype=torch.float64)
    trust[:, 10:30, 20:40] = 0
    filled = push_pull(picture, trust)
    assert torch.equal(filled * trust, picture * trust)
    assert torch.equal(push_pull(picture + (1 - trust), trust), filled)
    assert filled[:, 10:30, 20:40].mean() > 0.2


def random_inputs(*batch):
    generator = torch.Generator().manual_seed(0)
    shapes = [(3, 7, 6), (3, 7, 6), *[(1, 7, 6)] * len(MASKS)]
    return [0.1 + 0.8 * torch.rand(*batch, *shape, generator=generator, dtype=torch.float64) for shape in shapes]


def filtered(abstraction, ink_color, *masks):
    return pipeline.run(dict(zip(MASKS, masks, strict=True)), Guides(abstraction, ink_color))


@pytest.mark.parametrize("name", ["abstraction", "ink_color", *MASKS])
def test_gradients_reach_every_input(name):
    inputs, index = random_inputs(), ["abstraction", "ink_color", *MASKS].index(name)
    varied = inputs[index].requires_grad_()
    assert torch.autograd.grad(filtered(*inputs).sum(), varied)[0].abs().max() > 1e-3
    assert torch.autograd.gradcheck(lambda value: filtered(*inputs[:index], value, *inputs[index + 1 :]), [varied])


def test_a_batch_is_filtered_like_its_members():
    inputs = random_inputs(2)
    torch.testing.assert_close(filtered(*inputs)[1], filtered(*(each[1] for each in inputs)))


def test_the_filters_keep_hue():
    _, ink_color, *masks = random_inputs()
    masks[list(MASKS).index("contour_ink")].zero_()
    color = torch.tensor([0.6, 0.4, 0.3], dtype=torch.float64)[:, None, None].expand(3, 7, 6)
    red, green, blue = filtered(color, ink_color, *masks)
    assert red.std() > 0.05
    torch.testing.assert_close(red - green, 2 * (green - blue))

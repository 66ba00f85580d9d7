"""Re-predict Texture, and the two controls that go with it."""

import numpy as np
import pytest
from scipy import ndimage

import pictures
import underpaint
from underpaint import tools
from underpaint.decomposition import decompose_pixels
from underpaint.encoding import Encoding, convert
from underpaint.progress import Progress
from underpaint_common.operations import DecomposeOptions
from underpaint_common.stack import ABSTRACTION, PROTECT, TEXTURED
from underpaint_common.tools import SELECTION

BLUE, ORANGE, GREEN = (0.25, 0.4, 0.7), (0.75, 0.5, 0.2), (0.1, 0.75, 0.2)
ACROSS, DOWN = (0.8, 5), (5, 0.8)
SHAPE = (200, 360)
RIM = 14


def weave(color, stretch, shape=(200, 180), strength=0.1):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal(shape), stretch)
    return np.multiply.outer(1 + strength * noise / noise.std(), color).astype(np.float32)


def disc(radius, y=100, x=90, shape=SHAPE):
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return (rows - y) ** 2 + (columns - x) ** 2 < radius**2


PLACE, CORE = disc(50), disc(38)


def painted(document, color, where=PLACE):
    return document.with_abstraction(np.where(where[..., None], np.float32(color), document.abstraction))


def grain(document):
    tone = document.render()[..., :3].mean(2)
    return tone - ndimage.gaussian_filter(tone, 2)


def likeness(one, other, where=CORE):
    return np.corrcoef(grain(one)[where], grain(other)[where])[0, 1]


def runs_down(document, where=CORE):
    along_y, along_x = (np.square(slope)[where].sum() for slope in np.gradient(document.render().mean(2)))
    return along_x / (along_x + along_y)


def changed(before, after):
    return np.any([(after.layers.pixels[role] != old).any(2) for role, old in before.layers.pixels.items()], 0)


def recolored(document):
    return (document.layers.pixels[ABSTRACTION] != document.layers.pixels[TEXTURED]).any(2)


def older(document):
    """As stacks were stored before they kept the abstraction that their masks were made for."""
    white = document.layers.encoding.flat_control(1, *document.abstraction.shape)
    return underpaint.Document(document.layers.with_pixels({TEXTURED: white}))


@pytest.fixture(scope="module")
def woven():
    """Blue paint brushed across, beside orange paint brushed down."""
    picture = np.hstack([weave(BLUE, ACROSS), weave(ORANGE, DOWN)])
    return underpaint.decompose(pictures.levels(picture).astype(np.uint8))


@pytest.mark.parametrize("replace", [False, True])
def test_a_place_takes_the_grain_of_its_new_color_and_nothing_else_changes(woven, replace):
    before = painted(woven, ORANGE)
    after = underpaint.repredict(woven, before.abstraction, replace)
    assert runs_down(before) < 0.2 and runs_down(after) > 0.8
    assert grain(after)[CORE].std() == pytest.approx(grain(woven)[:, 200:].std(), rel=0.25)
    assert np.array_equal(after.render()[CORE], after.render(residual=False)[CORE])
    assert np.array_equal(after.abstraction, before.abstraction) and not recolored(after).any()
    assert not changed(before, after)[~disc(50 + RIM)].any()


def test_the_new_grain_does_not_repeat_and_has_no_flat_seams(woven):
    new = grain(painted(woven, ORANGE, np.indices(SHAPE)[1] < 170).repredict(replace=True))[20:180, 10:160]
    echoes = np.fft.fftshift(np.fft.irfft2(np.abs(np.fft.rfft2(new)) ** 2)) / np.square(new).sum()
    assert echoes[~disc(18, 80, 75, echoes.shape)].max() < 0.25
    strength = np.sqrt(ndimage.uniform_filter(new**2, 20))
    assert strength.min() > 0.5 * strength.mean()


def test_a_seed_gives_the_same_again_and_another_does_not(woven):
    before = painted(woven, ORANGE)
    one, same, other = (before.repredict(seed=seed) for seed in (3, 3, 4))
    assert not changed(one, same).any()
    assert abs(likeness(one, other)) < 0.3


def test_texture_gives_way_in_proportion_to_the_change(woven):
    tints = (woven.abstraction + (ORANGE - woven.abstraction) * share for share in (0.05, 0.25, 1))
    blush, tint, other = (likeness(before := painted(woven, each), before.repredict()) for each in tints)
    assert blush > 0.98 and blush > tint > other and other < 0.3


def test_lines_stay_unless_everything_is_replaced():
    document = underpaint.decompose(pictures.lined(360, 200))
    before = painted(document, GREEN)
    on_line = CORE & (document.masks["contour_ink"] > 0.7)
    kept, replaced = before.repredict(), before.repredict(replace=True)
    assert on_line.sum() > 50 and np.array_equal(kept.masks["contour_ink"], document.masks["contour_ink"])
    assert np.abs(kept.render() - before.render())[on_line].mean() < 0.01
    assert np.abs(replaced.render() - GREEN)[on_line].mean() < 0.04


def test_a_color_that_the_picture_lacks_keeps_its_flecks_and_shading():
    picture = weave(BLUE, (1, 1), SHAPE, 0.04) * (1 + 0.25 * np.sin(np.arange(360) / 4))[:, None]
    flecks = np.any([disc(2, y, x) for y in range(70, 135, 15) for x in range(60, 125, 15)], 0)
    picture[flecks] = 0.95
    document = underpaint.decompose(picture.astype(np.float32))
    before = document.with_abstraction(
        np.where(PLACE[..., None], document.abstraction[..., ::-1], document.abstraction)
    )
    after = before.repredict()
    assert np.abs(after.render() - before.render())[flecks].mean() < 0.02
    old, new = (each.render()[76:80, 60:120].mean((0, 2)) for each in (before, after))
    assert np.corrcoef(old, new)[0, 1] > 0.9 and changed(before, after)[CORE].mean() > 0.5


def test_a_blotch_leaves_no_trace():
    clean = pictures.grainy_paper(360, 200)
    blotched = np.where(disc(16)[..., None], (0.8, 0.1, 0.1), np.where(disc(18)[..., None], 0.1, clean))
    document = underpaint.decompose(blotched.astype(np.float32))
    segments = document.snap(disc(18))
    matched = document.match_colors(segments, (80, 20, 20, 30))
    healed = matched.repredict(segments, replace=True)
    rings = [disc(radius + 2) & ~disc(radius) for radius in range(8, 30, 2)]
    left, gone = (
        max(np.abs((each.render() - clean)[ring].mean(0)).max() for ring in rings) for each in (matched, healed)
    )
    assert left > 0.3 and gone < 0.02
    assert not healed.masks["contour_ink"][disc(24)].any()
    assert grain(healed)[disc(18)].std() == pytest.approx(grain(document)[:60, 60:120].std(), rel=0.3)


def test_hatching_is_texture_too():
    picture = weave((0.9, 0.85, 0.75), (1, 1), SHAPE, 0.01)
    picture[::9] = picture[1::9] = 0.1
    document = underpaint.decompose(picture)
    old, new = (each.masks["contour_ink"][CORE].mean() for each in (document, document.repredict(PLACE, replace=True)))
    assert old > 0.1 and new == pytest.approx(old, rel=0.4)


def test_a_selection_limits_the_work_and_its_soft_edge_counts(woven):
    before = painted(woven, ORANGE)
    after = before.repredict((0, 0, 90, 200))
    assert not changed(before, after)[:, 90 + RIM :].any() and not changed(before, after)[~disc(50 + RIM)].any()
    assert np.array_equal(recolored(after), PLACE & (np.arange(360) >= 90))
    faint, full = (likeness(woven, woven.repredict(PLACE * share, replace=True)) for share in (0.3, 1.0))
    assert 0.98 > faint > 0.7 and full < 0.3


def test_a_selection_with_nothing_recolored_is_renewed_all_over(woven):
    after = woven.repredict(PLACE)
    assert likeness(woven, after) < 0.5 and runs_down(after) < 0.2


def test_a_reference_or_an_example_says_where_the_grain_comes_from(woven, tmp_path):
    example = underpaint.decompose(weave(GREEN, DOWN, (90, 70)))
    example.save(tmp_path / "example.ora")
    example.export(tmp_path / "example.png")
    layer = np.zeros((*SHAPE, 4), np.float32)
    layer[20:110, 30:100] = pictures.with_alpha(example.render(), 1)
    assert runs_down(woven.repredict(PLACE, reference=(220, 40, 100, 100))) > 0.7
    for given in (example, example.render(), layer, tmp_path / "example.ora", tmp_path / "example.png"):
        assert runs_down(woven.repredict(PLACE, example=given, replace=True)) > 0.8


@pytest.mark.parametrize("replace", [False, True])
def test_the_network_goes_through_the_same_blending(woven, replace):
    before = painted(woven, ORANGE)
    after = before.repredict(method="network", replace=replace)
    assert abs(likeness(before, after)) < 0.3 and runs_down(after) > 0.6
    assert np.array_equal(after.render()[CORE], after.render(residual=False)[CORE])
    assert not changed(before, after)[~disc(50 + RIM)].any()


def test_a_style_textures_all_that_is_not_protected(woven):
    before = woven.with_protect(disc(20, 100, 270))
    after = before.with_style(weave(BLUE, DOWN))
    assert runs_down(after) > 0.6 and np.array_equal(changed(before, after)[:, :180].any(0), [True] * 180)
    assert not changed(before, after)[disc(20, 100, 270)].any()
    with pytest.raises(underpaint.UnderpaintError, match="Nobody"):
        woven.with_style("Nobody")


@pytest.mark.parametrize("replace", [False, True])
def test_protect_shields_a_place(woven, tmp_path, replace):
    painted(woven, ORANGE).with_protect(disc(20)).save(tmp_path / "protected.ora")
    before = underpaint.load(tmp_path / "protected.ora")
    after = before.repredict(replace=replace)
    assert np.array_equal(before.protect, disc(20)) and PROTECT not in before.masks
    assert not changed(before, after)[disc(20)].any() and runs_down(after, CORE & ~disc(26)) > 0.8
    with pytest.raises(underpaint.NothingRecolored, match="protected"):
        after.repredict()


def test_the_artists_own_masks_are_not_written(woven):
    before = painted(woven, ORANGE).adjust(PLACE, relief_specular=0.3, relief_opacity=0.4, smoothing_radius=1)
    edit = tools.run("repredict", before.layers, {}, {"replace": True}, Progress())
    assert not {"relief_specular", "relief_opacity", "contour_opacity", PROTECT, ABSTRACTION} & set(edit.pixels)
    assert before.repredict(replace=True).masks["smoothing_radius"][CORE].min() == 1


def test_tools_keep_track_of_what_was_recolored(woven):
    filled = woven.with_protect(disc(30, 100, 270)).fill(PLACE, ORANGE)
    assert not recolored(woven).any() and np.array_equal(recolored(filled), woven.snap(PLACE) > 0)
    assert not recolored(filled.resegment(PLACE)).any()
    copied = filled.copy_from(disc(70, 100, 270), disc(60))
    assert not recolored(copied).any() and np.array_equal(copied.protect, filled.protect)


def test_an_older_stack_gains_the_whole_layer(woven):
    old = older(woven)
    assert TEXTURED not in old.adjust(contrast=0.5).layers.in_use
    for after in (old.fill(PLACE, ORANGE), painted(old, ORANGE), old.repredict(PLACE)):
        assert np.array_equal(after.layers.pixels[TEXTURED], woven.layers.pixels[ABSTRACTION])
    edit = tools.run("repredict", old.layers, {SELECTION: PLACE[..., None] * np.uint8(255)}, {}, Progress())
    assert edit.box == old.layers.bounds and TEXTURED in edit.pixels
    assert not changed(painted(old, ORANGE).repredict(), painted(woven, ORANGE).repredict()).any()
    with pytest.raises(underpaint.NothingRecolored):
        old.repredict()


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize(
    "picture",
    [
        pictures.photo(),
        pictures.photo(3, 2) // 8,
        pictures.photo()[..., 0],
        np.full((40, 50, 3), 90, np.uint8),
        pictures.with_alpha(pictures.deep(pictures.photo())),
        pictures.photo().astype(np.float32) / 200,
    ],
    ids=["photo", "tiny", "gray", "flat", "16 bits, alpha", "float"],
)
def test_a_whole_picture_may_be_recolored(picture, replace):
    document = underpaint.decompose(picture)
    before = document.with_abstraction(1 - document.abstraction)
    after = before.repredict(replace=replace)
    old, new = before.render(), after.render()
    assert np.abs(new - old).mean() < 0.1 and np.array_equal(new[..., 3:], old[..., 3:])
    assert not recolored(after).any()


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_a_trip_through_the_curve_is_no_recoloring(woven, dtype):
    source = convert(woven.render() ** 2.2, np.dtype(dtype))
    layers = decompose_pixels(source, Encoding(source.dtype, True), DecomposeOptions(), woven.layers.device, Progress())
    linear = underpaint.Document(layers)
    before = painted(linear, np.power(ORANGE, 2.2))
    after = before.repredict()
    assert runs_down(after) > 0.8 and not changed(before, after)[~disc(50 + RIM)].any()
    with pytest.raises(underpaint.NothingRecolored):
        underpaint.repredict(linear, linear.abstraction)


@pytest.mark.parametrize("point", [0.1, 0.5, 0.9])
def test_progress_can_cancel(woven, point):
    def progress(share, label):
        if point < share < 1:
            raise underpaint.Cancelled

    with pytest.raises(underpaint.Cancelled):
        woven.repredict(PLACE, progress=progress)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda document: underpaint.repredict(document), "Nothing was recolored"),
        (lambda document: underpaint.repredict(document, document.abstraction), "Nothing was recolored"),
        (lambda document: document.with_protect(1).repredict(PLACE), "selection is protected"),
        (lambda document: document.repredict(PLACE, example=np.zeros((9, 9, 4), np.uint8)), "example is empty"),
        (lambda document: document.repredict(PLACE, method=""), "method must be some text"),
        (lambda document: document.repredict(PLACE, seed=-1), "seed must be a whole number from 0 to 2147483647"),
    ],
)
def test_a_failure_is_named(woven, call, cause):
    with pytest.raises(underpaint.UnderpaintError, match=cause):
        call(woven)

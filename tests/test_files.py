import io
import zipfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
import torch
from PIL import Image, ImageCms, ImageOps

import pictures
import underpaint
from underpaint.files import images
from underpaint.imaging.color import to_linear
from underpaint_common import stack
from underpaint_common.filters import MASKS

STORED = Path(__file__).with_name("stored")


def rewritten(source, target, change):
    """A copy of an archive, with `change(name, data)` for each entry."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


@pytest.fixture(scope="module")
def saved(document, tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "stack.ora"
    document.save(path)
    return path


def test_the_archive_follows_the_openraster_layout(saved):
    with zipfile.ZipFile(saved) as archive:
        first = archive.infolist()[0]
        assert (first.filename, first.compress_type) == ("mimetype", zipfile.ZIP_STORED)
        assert archive.read(first) == b"image/openraster"
        assert np.array_equal(Image.open(archive.open("mergedimage.png")), pictures.photo())
        assert max(Image.open(archive.open("Thumbnails/thumbnail.png")).size) <= 256
        layers = list(ElementTree.fromstring(archive.read("stack.xml")).iter("layer"))
        assert {Image.open(archive.open(layer.get("src"))).size for layer in layers} == {(200, 150)}
    assert set(MASKS) - stack.OPTIONAL_CONTROLS < {stack.role_of(layer.get("name")) for layer in layers}


def test_format_1_still_renders_as_it_did():
    """The file has every mask at work. Its merged image was rendered when it was saved."""
    with zipfile.ZipFile(STORED / "format-1.ora") as archive:
        then = np.asarray(Image.open(archive.open("mergedimage.png")))
    assert np.abs(pictures.levels(underpaint.load(STORED / "format-1.ora").render()) - then).max() <= 1


def test_a_name_stays_text(document, tmp_path):
    name = 'Été <&> "波" [controls] [result]'
    replace(document, name=name).save(tmp_path / "é 波.ora")
    assert underpaint.load(tmp_path / "é 波.ora").name == name


def test_erased_and_deleted_masks_are_neutral(saved, document, tmp_path):
    def change(name, data):
        if name == "data/contrast.png":
            return images.encode(
                images.Picture(pictures.with_alpha(np.zeros((150, 100, 3), np.uint8), np.arange(100) < 50))
            )
        return data.replace(b"[relief_height]", b"") if name == "stack.xml" else data

    masks = underpaint.load(rewritten(saved, tmp_path / "changed.ora", change)).masks
    assert (masks["contrast"][:, :50] == 0).all()
    assert (pictures.levels(masks["contrast"][:, 50:]) == 128).all()
    assert (pictures.levels(masks["relief_height"]) == 128).all()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"format=1", b"format=2", "newer Underpaint"),
        (b"scale=1", b"scale=999", "damaged"),
        (b"[controls", b"[", "no Underpaint stack"),
        (b"[abstraction]", b"", "lost its Abstraction"),
        (b"data/contrast.png", b"data/gone.png", "damaged"),
        (b"</image>", b"", "damaged"),
    ],
)
def test_a_damaged_stack_is_named(saved, tmp_path, old, new, cause):
    path = rewritten(saved, tmp_path / "bad.ora", lambda name, data: data.replace(old, new))
    with pytest.raises(underpaint.UnderpaintError, match=cause):
        underpaint.load(path)


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("RGB", "a.jpg"),
        ("L", "a.png"),
        ("LA", "a.png"),
        ("P", "a.png"),
        ("1", "a.png"),
        ("RGBA", "a.tif"),
        ("RGB", "a.webp"),
    ],
)
def test_pictures_read_as_pillow_shows_them(mode, name, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6 if name == "a.jpg" else 1
    Image.fromarray(pictures.with_alpha(pictures.photo())).convert("RGB").convert(mode).save(tmp_path / name, exif=exif)
    theirs = np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / name)).convert("RGB"), int)
    assert np.abs(images.as_picture(tmp_path / name).pixels[..., :3] - theirs).max() <= 1


def test_a_truncated_picture_is_refused():
    file = io.BytesIO()
    Image.fromarray(pictures.photo()).save(file, "jpeg")
    with pytest.raises(underpaint.UnderpaintError, match="damaged"):
        images.decode(file.getvalue()[:3000], "half.jpg")


def test_depth_alpha_and_profile_survive_to_the_output(tmp_path):
    source = pictures.with_alpha(pictures.deep(pictures.photo()))
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    tifffile.imwrite(tmp_path / "in.tif", source, extrasamples=["unassalpha"], iccprofile=profile)
    underpaint.decompose(tmp_path / "in.tif").save(tmp_path / "stack.ora")
    underpaint.load(tmp_path / "stack.ora").export(tmp_path / "out.tif")
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert np.array_equal(file.asarray(), source)
        assert file.pages[0].iccprofile == profile


def test_a_linear_file_is_filtered_in_perceptual_light(document, tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    curve = srgb.index(b"para") + 8
    gamma_one = srgb[:curve] + bytes([0, 0, 0, 0, 0, 1, 0, 0]) + srgb[curve + 8 :]
    source = np.rint(to_linear(torch.tensor(pictures.photo() / 255)).numpy() * 65535).astype(np.uint16)
    tifffile.imwrite(tmp_path / "in.tif", source, iccprofile=gamma_one)
    underpaint.decompose(tmp_path / "in.tif").save(tmp_path / "stack.ora")
    linear = underpaint.load(tmp_path / "stack.ora")
    assert np.abs(linear.masks["relief_height"] - document.masks["relief_height"]).mean() < 0.01
    assert np.array_equal(np.rint(linear.with_masks(**linear.masks).render() * 65535), source)


def test_a_control_may_be_a_group(saved, document, tmp_path):
    def change(name, data):
        if name != "stack.xml":
            return data
        image = ElementTree.fromstring(data)
        mask = next(each for each in image.iter("layer") if "[contrast]" in each.get("name"))
        mask.tag = "stack"
        black, fitted = "data/relief_specular.png", mask.attrib.pop("src")
        ElementTree.SubElement(mask, "layer", src=black, visibility="hidden")
        ElementTree.SubElement(mask, "layer", src=black, x="100", opacity="0.5")
        ElementTree.SubElement(mask, "layer", src=fitted)
        return ElementTree.tostring(image)

    expected = document.masks["contrast"] * np.where(np.arange(200) < 100, 1, 0.5)
    assert (
        np.abs(underpaint.load(rewritten(saved, tmp_path / "a.ora", change)).masks["contrast"] - expected).max() < 0.003
    )


def test_a_stack_that_was_converted_from_linear_light_renders_as_its_result(saved, tmp_path):
    def change(name, data):
        if name == "data/residual_add.png":
            return images.encode(images.Picture(np.full((150, 200, 3), 40, np.uint8)))
        return data.replace(b"light=135", b"light=135 linear=1") if name == "stack.xml" else data

    converted = underpaint.load(rewritten(saved, tmp_path / "a.ora", change))
    assert np.array_equal(pictures.levels(converted.render()), pictures.photo())

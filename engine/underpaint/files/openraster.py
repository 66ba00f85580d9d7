"""The layer stack as an OpenRaster file."""

import os
import re
import zipfile
import zlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import torch

from underpaint.controls import CONTROLS, flatten_control
from underpaint.encoding import Encoding, Pixels
from underpaint.files import images
from underpaint.files.atomic import replacing
from underpaint.files.images import Picture
from underpaint.layers import Layers
from underpaint.progress import Progress
from underpaint.texture import generated_layers
from underpaint.thumbnail import thumbnail
from underpaint_common import stack
from underpaint_common.errors import UnderpaintError
from underpaint_common.geometry import Box
from underpaint_common.limits import MAX_PIXELS

_LARGEST_ENTRY = 9 * MAX_PIXELS  # bytes: an uncompressed 16-bit layer fits
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Stored:
    layers: Layers
    name: str
    profile: bytes | None


def save(stored: Stored, path: Path, progress: Progress) -> None:
    layers = stored.layers
    pixels = {**layers.pixels, **generated_layers(layers, progress.part(0, 0.4, "Drawing layers"))}
    plan = stack.plan(_NOT_XML.sub("\ufffd", stored.name), layers.settings, alpha=stack.ALPHA in pixels)
    image = Element("image", version="0.0.5", w=str(layers.bounds.width), h=str(layers.bounds.height))
    ElementTree.SubElement(image, "stack").append(_element(plan))

    def png(layer: Pixels) -> bytes:
        layer = images.as_color(layer) if layers.encoding.linear else layer  # masks need that profile too
        return images.encode(Picture(layer, stored.profile if layer.shape[2] > 2 else None))

    writing = progress.part(0.4, 1, "Writing the file")
    pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
    try:
        encoded = {role: pool.submit(png, layer) for role, layer in pixels.items()}
        with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            archive.writestr("mimetype", "image/openraster")
            archive.writestr("stack.xml", ElementTree.tostring(image, "utf-8", xml_declaration=True))
            archive.writestr("Thumbnails/thumbnail.png", png(thumbnail(pixels[stack.RESULT], 256)))
            archive.writestr("mergedimage.png", encoded[stack.RESULT].result())
            for role in writing.each(list(encoded)):
                archive.writestr(_entry(role), encoded.pop(role).result())
    finally:
        pool.shutdown(cancel_futures=True)


def load(path: Path, device: torch.device) -> Stored:
    try:
        with zipfile.ZipFile(path) as archive:
            return _read_stack(archive, device)
    except OSError as error:
        raise UnderpaintError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, KeyError, ValueError) as error:
        raise UnderpaintError(
            f"Cannot read {path}: it is damaged, or not an OpenRaster file. `underpaint decompose` makes one."
        ) from error
    except UnderpaintError as error:
        raise UnderpaintError(f"{path}: {error}") from error


def _entry(role: str) -> str:
    return f"data/{role}.png"


def _element(layer: stack.Layer) -> Element:
    visibility = "visible" if layer.visible else "hidden"
    looks = {"name": layer.name, "opacity": f"{layer.opacity:g}", "visibility": visibility}
    if not layer.children:
        return Element("layer", looks, src=_entry(layer.role), x="0", y="0")
    group = Element("stack", looks, isolation="isolate")
    group.extend(map(_element, layer.children))
    return group


def _read_stack(archive: zipfile.ZipFile, device: torch.device) -> Stored:
    image = ElementTree.fromstring(_read(archive, "stack.xml"))
    groups = _by_role(image, "stack")
    if stack.CONTROLS not in groups:
        raise UnderpaintError("The file holds no Underpaint stack. `underpaint decompose` makes one.")
    settings = stack.Settings.from_name(groups[stack.CONTROLS].attrib["name"])
    elements = {role: each for role, each in _by_role(groups[stack.CONTROLS], "layer").items() if role in CONTROLS}
    if stack.ABSTRACTION not in elements:
        raise UnderpaintError("The stack has lost its Abstraction layer. Decompose the picture again.")

    def read_layer(role: str) -> tuple[Picture, Box]:
        element = elements[role]
        picture = images.decode(_read(archive, element.attrib["src"]), f"the layer {role}")
        height, width = picture.pixels.shape[:2]
        return picture, Box(int(element.get("x", 0)), int(element.get("y", 0)), width, height)

    abstraction, bounds = read_layer(stack.ABSTRACTION)

    def control(role: str) -> Pixels:
        picture, box = (abstraction, bounds) if role == stack.ABSTRACTION else read_layer(role)
        return flatten_control(role, picture.pixels, box, bounds)

    with ThreadPoolExecutor(2) as pool:
        pixels = dict(zip(elements, pool.map(control, elements), strict=True))
    deep = any(layer.dtype != np.uint8 for layer in pixels.values())
    encoding = Encoding(np.dtype(np.uint16 if deep else np.uint8), abstraction.linear)
    if encoding.linear != settings.linear:
        raise UnderpaintError(
            "The layers were converted between linear and perceptual light, so they no longer add up. "
            "Convert the image to perceptual light first, then decompose it."
        )
    name = stack.source_name(groups[stack.STACK].attrib["name"]) if stack.STACK in groups else ""
    return Stored(Layers.completed(pixels, encoding, settings, device), name, abstraction.profile)


def _by_role(parent: Element, tag: str) -> Mapping[str, Element]:
    """The topmost element of each role."""
    return {stack.role_of(each.get("name", "")): each for each in reversed(list(parent.iter(tag)))}


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).file_size > _LARGEST_ENTRY:
        raise UnderpaintError(f"The entry {name!r} is larger than any layer within the size limit.")
    return archive.read(name)

"""Writing to Result or the Texture layers, but never over anything that the artist put there."""

from __future__ import annotations

from collections.abc import Mapping

from underpaint_client.live.checksums import Checksums, digest, tiles
from underpaint_client.live.damage import Damage
from underpaint_client.live.host import Layer
from underpaint_client.tasks import Step, Steps
from underpaint_common.errors import UnderpaintError
from underpaint_common.geometry import Box
from underpaint_common.protocol import PixelFormat


class Touched(Exception):
    """The layers are not as the plug-in left them."""


class Locked(UnderpaintError):
    def __init__(self, layer: Layer) -> None:
        super().__init__(f"{layer.name()} is locked, or a group around it is. Unlock it.")


class Generated:
    def __init__(self, layers: Mapping[str, Layer], bounds: Box) -> None:
        self.layers, self.bounds = dict(layers), bounds
        self.sums = {role: Checksums(bounds) for role in layers}
        self.is_ours = True
        self.damage = Damage()
        self.damage.add(bounds)

    @property
    def digest(self) -> str:
        return digest(self.sums)

    def formats(self) -> dict[str, PixelFormat]:
        return {role: layer.pixel_format() for role, layer in self.layers.items()}

    def read(self) -> Steps[None]:
        """Take the layers as they are now."""
        for role, layer in self.layers.items():
            for tile in tiles(self.bounds):
                self.sums[role].record({tile: layer.read(tile)})
                yield Step(0.0, "")

    def is_untouched(self) -> Steps[bool]:
        present = Generated(self.layers, self.bounds)
        yield from present.read()
        return present.digest == self.digest

    def write(self, box: Box, pixels: Mapping[str, bytes]) -> bool:
        """Gives whether anything had to change."""
        outdated = {role: layer for role, layer in self.layers.items() if layer.read(box) != pixels[role]}
        touched = tiles(self.bounds, box)
        for role, layer in outdated.items():
            if not self.is_ours or self.sums[role].differing(layer.read, touched):
                raise Touched
            if layer.is_locked():
                raise Locked(layer)
        for role, layer in outdated.items():
            layer.write(box, pixels[role])
            self.sums[role].record({tile: layer.read(tile) for tile in touched})
        self.damage.mend(box)
        return bool(outdated)

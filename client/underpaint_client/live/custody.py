"""Settling whose pixels Result and Texture hold, the plug-in's or the artist's, before they are drawn over."""

from __future__ import annotations

from dataclasses import replace

from underpaint_client.live import notes
from underpaint_client.live.feed import Feed
from underpaint_client.live.generated import Generated, Locked
from underpaint_client.live.host import Image, Layer, Vanished
from underpaint_client.live.layout import Layout
from underpaint_client.live.rewriting import rewrite
from underpaint_client.tasks import Steps
from underpaint_client.workflow import strips
from underpaint_common.stack import LINEAR_LIGHT, RESIDUAL_ADD, RESULT, TEXTURE


class Custody:
    def __init__(self, image: Image, group: Layer) -> None:
        self.notice = ""
        self._image, self._group = image, group
        self._note: notes.Note | None = None
        self._own_note: notes.Note | None = None  # as written since the stack was last opened

    def adopt_result(self, feed: Feed, old: Generated) -> Steps[Generated]:
        """`old` is Result as it was before the stack had to be opened anew."""
        layout, self._own_note = feed.layout, None
        if RESULT not in layout.parts:
            return Generated({}, layout.box)
        layer = layout.parts[RESULT]
        result, pixel_format = Generated({RESULT: layer}, layout.box), layer.pixel_format()
        # In Krita, undoing a crop takes the controls back to another size, but not a Result that was reclaimed.
        moved = old.bounds != layout.box and [each.id for each in old.layers.values()] == [layer.id]
        left_behind = moved and (yield from old.is_untouched())
        if left_behind and not layout.box.contains(old.bounds):
            for strip in strips(old.bounds, pixel_format):
                layer.write(strip, bytes(strip.area * pixel_format.pixel_bytes))
        sums = result.sums[RESULT] = yield from feed.remote.send_input(RESULT, pixel_format, layer.read)

        known, label = notes.read(self._image), notes.label(layout.name)
        drawn = next((note for note in known if note.result == result.digest), None)
        self._note = self._note or drawn or next((note for note in known if note.name == label), None)
        if not (left_behind or drawn or result.digest == old.digest or sums.is_blank(pixel_format.pixel_bytes)):
            yield from self._claim(feed, layer)
            result.layers[RESULT] = feed.layout.parts[RESULT]
        return result

    def adopt_texture(self, feed: Feed, keep_copy: bool = False) -> Steps[Generated]:
        """Also gives it the layers and blend modes that it lacks, as it does when it comes from an .ora file."""
        if keep_copy:
            self._keep_copy(feed.layout.parts[TEXTURE], "Texture")
        layout = self._look_again(feed)
        found, planned = Generated(layout.texture, layout.box), layout.plan[TEXTURE].children
        yield from found.read()
        size = layout.pixel_format.pixel_bytes
        is_blank = all(sums.is_blank(size) for sums in found.sums.values())
        is_ours = keep_copy or is_blank or any(note.texture == found.digest for note in notes.read(self._image))
        for position, each in enumerate(planned):
            if each.role not in found.layers:
                self._image.supply(layout.parts[TEXTURE], each, layout.box, position)
            elif each.blend == LINEAR_LIGHT and found.layers[each.role].blends_normally():
                self._image.set_blend(found.layers[each.role], each)
        layout = self._look_again(feed)
        texture = Generated({each.role: layout.texture[each.role] for each in planned}, layout.box)
        yield from texture.read()
        texture.is_ours = is_ours
        return texture

    def write_note(self, feed: Feed, result: Generated, texture: Generated, shows_picture: bool) -> None:
        """A note from before the stack was opened stays: undo may bring that state back."""
        old = self._note
        drawn = texture.digest if texture.layers and texture.is_ours else old.texture if old else notes.UNKNOWN
        witness = notes.witness(feed.sums) if shows_picture else notes.UNKNOWN  # nothing may be rebased to a mask
        self._note = notes.Note(notes.label(feed.layout.name), result.digest, drawn, witness)
        if self._note != old:
            notes.add(self._image, self._note, self._own_note)
            self._own_note = self._note

    def _claim(self, feed: Feed, result: Layer) -> Steps[None]:
        same = yield from feed.remote.explains_result()
        if not same and self._was_transformed(feed):
            yield from self._rebase(feed)
            same = yield from feed.remote.explains_result()
        self._look_again(feed)
        if same:
            self._image.reclaim(result)
        else:
            self._keep_copy(result, "Result")
        self._look_again(feed)

    def _was_transformed(self, feed: Feed) -> bool:
        noted = self._note.witness if self._note else notes.UNKNOWN
        converted = feed.layout.settings.linear != feed.layout.pixel_format.linear
        return converted or noted not in (notes.UNKNOWN, notes.witness(feed.sums))

    def _rebase(self, feed: Feed) -> Steps[None]:
        """Or the next stroke would leave a rectangle."""
        outcome = yield from feed.remote.rebase()
        layout = self._look_again(feed)
        feed.watcher.glance(layout.controls)
        if RESIDUAL_ADD in feed.watcher.suspects:  # transformed once more while it was being read
            raise Vanished
        settings = replace(layout.settings, linear=layout.pixel_format.linear)
        rewrite(self._image, layout, feed.remote, replace(outcome, settings=settings))
        self._look_again(feed)
        yield from feed.send()

    def _keep_copy(self, layer: Layer, name: str) -> None:
        if layer.is_locked():
            raise Locked(layer)
        self._image.keep_copy(layer, f"{name}, as it was")
        self.notice = f"{name} had been changed, so a hidden copy was kept. Retouch on a layer above the stack."

    def _look_again(self, feed: Feed) -> Layout:
        feed.layout.check_in_place()
        feed.follow(Layout.of(self._image, self._group))
        return feed.layout

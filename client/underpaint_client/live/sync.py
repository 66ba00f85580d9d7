"""One stack in an editor, kept in step: changed controls go to the server, and Result and Texture are drawn again."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from underpaint_client.client import Client
from underpaint_client.live import notes
from underpaint_client.live.feed import Feed
from underpaint_client.live.generated import Generated, Locked, Touched
from underpaint_client.live.host import Image, Layer, Vanished
from underpaint_client.live.layout import Layout
from underpaint_client.live.pace import Pace
from underpaint_client.live.rewriting import rewrite
from underpaint_client.tasks import Steps
from underpaint_client.workflow import strips
from underpaint_common.geometry import Box
from underpaint_common.limits import check_size
from underpaint_common.stack import LINEAR_LIGHT, RESIDUAL_ADD, RESULT, TEXTURE


class Sync:
    """Only `look` may be called while one of the generators is under way."""

    feed: Feed  # once it is open

    def __init__(self, client: Client, image: Image, group: Layer) -> None:
        self.image, self.group = image, group
        self.is_open = False
        self.notice = ""  # for the caller to take
        self.focus: Box | None = None  # where the artist last worked
        self.view = RESULT
        self._client = client
        self._result = self._texture = Generated({}, Box(0, 0, 0, 0))
        self._shows_picture = True  # false until the last trace of any other view is gone
        self._texture_wanted = self._unshown = False
        self._note: notes.Note | None = None
        self._own_note: notes.Note | None = None  # as written since the stack was opened
        self._scanning, self._redrawing = Pace(0.005, 0.05, 2), Pace(0.3, 0)

    @property
    def layout(self) -> Layout:
        return self.feed.layout

    @property
    def pieces_to_draw(self) -> int:
        return len(self._result.damage) + (len(self._texture.damage) if self._draws_texture else 0)

    @property
    def has_work(self) -> bool:
        return not self.is_open or self.feed.has_news or self._unshown or bool(self.pieces_to_draw)

    def look(self, active: str, crowd: int) -> None:
        if self._scanning.is_due(crowd):
            self.scan()
        if self.is_open:
            self.feed.watcher.look(active, crowd)

    def scan(self) -> None:
        """Follow the artist's changes to the layers themselves."""
        with self._scanning.turn():
            old, new = self.layout, Layout.of(self.image, self.group)
        if new.foundation != old.foundation:
            self.is_open = False
            return
        self.feed.follow(new)
        self._unshown |= new.unseen != old.unseen

    def scan_soon(self) -> None:
        self._scanning.hurry()

    def close(self) -> None:
        self.is_open = False
        if hasattr(self, "feed"):
            self.feed.remote.close()

    def show(self, view: str, whole: bool = True) -> None:
        """Have Result show the picture, a control, the source, or what a tool would do.

        Without `whole`, the caller invalidates the parts in which the two views differ.
        """
        if view != self.view:
            self.view, self._shows_picture = view, False
            self.invalidate([self._result.bounds] if whole else [])

    def invalidate(self, boxes: Iterable[Box]) -> None:
        if self._result.layers:
            for box in boxes:
                self._result.damage.add(box, self.focus)

    def want_texture(self) -> None:
        """Draw it once, even though it is hidden."""
        self._texture_wanted = True
        self._texture = self._outdated_texture()

    def open(self) -> Steps[None]:
        layout = Layout.of(self.image, self.group)
        check_size(layout.box.width, layout.box.height)
        self.close()
        self.feed = Feed(self._client, layout)
        yield from self.feed.open()
        found = {RESULT: layout.parts[RESULT]} if RESULT in layout.parts else {}
        result = Generated(found, layout.box)
        if found:
            yield from self._adopt(result)
        self._result, self._texture, self.is_open = result, self._outdated_texture(), True
        self.focus = self.focus if self.focus and layout.box.contains(self.focus) else None
        self.invalidate([layout.box])
        self._own_note = None
        self._write_note()

    def send(self) -> Steps[bool]:
        """Gives whether any control had changed."""
        try:
            yield from self.feed.send()
        finally:
            reached, self.feed.reached = self.feed.reached, []
            self.focus = reached[0] if 0 < len(reached) < 8 else self.focus
            self.invalidate(reached)
            for box in reached:
                self._texture.damage.add(box)
        return bool(reached)

    def catch_up(self, exactly: Iterable[str] = ()) -> Steps[bool]:
        """`send`, after a fresh look at everything."""
        if self.is_open:
            self.scan()
        reopened = not self.is_open
        if reopened:
            yield from self.open()
        self.feed.watcher.glance(self.layout.controls)
        self.feed.watcher.suspect(role for role in exactly if role in self.layout.controls)
        return (yield from self.send()) or reopened

    def draw(self) -> Steps[None]:
        """One piece."""
        if self._result.damage:
            try:
                yield from self._draw(self._result)
            except Touched:
                self.is_open = False
                return
            self._shows_picture |= self.view == RESULT and not self._result.damage
        elif self._texture.damage and self._draws_texture:
            yield from self._draw_texture()
        if self._unshown and (not self.pieces_to_draw or self._redrawing.is_due()):
            self._unshown = False
            self._write_note()
            with self._redrawing.turn():
                self.image.redraw([self.layout.parts[role] for role in self.layout.unseen])

    def _draw(self, generated: Generated) -> Steps[None]:
        box, view = generated.damage.next(), self.view
        pixels = yield from self.feed.remote.draw(box, generated.formats(), view)
        if view == self.view:
            self._unshown |= generated.write(box, pixels)

    def _adopt(self, result: Generated) -> Steps[None]:
        """Settle whether Result may be drawn over, and make it so."""
        layer, box, old = result.layers[RESULT], result.bounds, self._result
        # In Krita, undoing a crop takes the controls back to another size, but not a Result that was reclaimed.
        moved = old.bounds != box and [each.id for each in old.layers.values()] == [layer.id]
        left_behind = moved and (yield from old.is_untouched())
        if left_behind and not box.contains(old.bounds):
            for strip in strips(old.bounds, layer.pixel_format()):
                layer.write(strip, bytes(strip.area * layer.pixel_format().pixel_bytes))
        sums = result.sums[RESULT] = yield from self.feed.remote.send_input(RESULT, layer.pixel_format(), layer.read)
        known = notes.read(self.image)
        drawn = next((note for note in known if note.result == result.digest), None)
        self._note = self._note or drawn or next((note for note in known if note.name == self._label), None)
        if left_behind or drawn or result.digest == old.digest or sums.is_blank(layer.pixel_format().pixel_bytes):
            return
        same = yield from self.feed.remote.explains_result()
        if not same and self._was_transformed():
            yield from self._rebase()
            same = yield from self.feed.remote.explains_result()
        if same:
            self.image.reclaim(layer)
        else:
            self._keep_copy(layer, "Result")
        self.feed.follow(Layout.of(self.image, self.group))
        result.layers[RESULT] = self.layout.parts[RESULT]

    def _was_transformed(self) -> bool:
        noted = self._note.witness if self._note else notes.UNKNOWN
        converted = self.layout.settings.linear != self.layout.pixel_format.linear
        return converted or noted not in (notes.UNKNOWN, notes.witness(self.feed.sums))

    def _rebase(self) -> Steps[None]:
        """Or the next stroke would leave a rectangle."""
        outcome = yield from self.feed.remote.rebase()
        self.feed.watcher.glance(self.layout.controls)
        if RESIDUAL_ADD in self.feed.watcher.suspects:  # transformed once more while it was being read
            raise Vanished
        settings = replace(self.layout.settings, linear=self.layout.pixel_format.linear)
        rewrite(self.image, self.layout, self.feed.remote, replace(outcome, settings=settings), "Adapt Underpaint")
        self.feed.follow(Layout.of(self.image, self.group))
        yield from self.feed.send()
        self.feed.reached.clear()

    def _keep_copy(self, layer: Layer, name: str) -> None:
        if layer.is_locked():
            raise Locked(layer)
        self.image.keep_copy(layer, f"{name}, as it was")
        self.notice = f"{name} had been changed, so a hidden copy was kept. Retouch on a layer above the stack."

    @property
    def _draws_texture(self) -> bool:
        if not self.is_open or TEXTURE not in self.layout.parts:
            return False
        return self._texture_wanted or (TEXTURE not in self.layout.unseen and not self.feed.watcher.is_stirred)

    def _outdated_texture(self) -> Generated:
        texture = Generated({}, self.layout.box)
        texture.damage.add(texture.bounds, self.focus)
        return texture

    def _draw_texture(self) -> Steps[None]:
        layout, planned = self.layout, self.layout.plan[TEXTURE].children
        present = {each.role: layout.texture[each.role].id for each in planned if each.role in layout.texture}
        if len(present) < len(planned) or present != {role: each.id for role, each in self._texture.layers.items()}:
            yield from self._adopt_texture()
        try:
            yield from self._draw(self._texture)
        except Touched:
            self._keep_copy(self.layout.parts[TEXTURE], "Texture")
            yield from self._adopt_texture(is_ours=True)
        if not self._texture.damage:
            self._texture.is_ours, self._texture_wanted = True, False

    def _adopt_texture(self, is_ours: bool = False) -> Steps[None]:
        """Also gives it the layers and blend modes that it lacks, as it does when it comes from an .ora file."""
        self.scan()
        found = Generated(self.layout.texture, self.layout.box)
        yield from found.read()
        is_ours = is_ours or any(note.texture == found.digest for note in notes.read(self.image))
        planned = self.layout.plan[TEXTURE].children
        for position, each in enumerate(planned):
            if each.role not in found.layers:
                self.image.supply(self.layout.parts[TEXTURE], each, self.layout.box, position)
            elif each.blend == LINEAR_LIGHT and found.layers[each.role].blends_normally():
                self.image.set_blend(found.layers[each.role], each)
        self.scan()
        texture = Generated({each.role: self.layout.texture[each.role] for each in planned}, self.layout.box)
        yield from texture.read()
        texture.is_ours, texture.damage = is_ours or not found.layers, self._outdated_texture().damage
        self._texture, self._unshown = texture, True

    @property
    def _label(self) -> str:
        return notes.label(self.layout.name)

    def _write_note(self) -> None:
        """A note from before the stack was opened stays: undo may bring that state back."""
        old, texture = self._note, self._texture
        drawn = texture.digest if texture.layers and texture.is_ours else old.texture if old else notes.UNKNOWN
        witness = notes.witness(self.feed.sums) if self._shows_picture else notes.UNKNOWN
        self._note = notes.Note(self._label, self._result.digest, drawn, witness)
        if self._note != old:
            notes.add(self.image, self._note, self._own_note)
            self._own_note = self._note

"""`underpaint train`."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from underpaint_server import outputs
from underpaint_server.command_parts import PATH, device_option, progress_bar

if TYPE_CHECKING:
    from underpaint.encoding import Pixels


@click.command()
@click.argument("paintings", nargs=-1, required=True, type=PATH)
@click.option("--name", help="The style's name; by default that of the painting's file.")
@click.option("--pictures", multiple=True, type=PATH, help="A picture or a folder, with more shapes to practice on.")
@click.option("--arbitrary", is_flag=True, help="Train the arbitrary-style network, on many paintings or a folder.")
@click.option("--hold-out", multiple=True, metavar="PATTERN", help="Leave out the files whose names match.")
@click.option("-o", "--output", type=PATH, help="A .safetensors file. By default, a style goes where editors list it.")
@click.option("--replace", is_flag=True, help="Replace the style of this name, or the output file.")
@click.option("--steps", type=click.IntRange(min=1), help="More take longer, and fit better.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True, help="For the random draws.")
@click.option("--samples", type=PATH, help="A folder for sample pictures, written as training goes on.")
@click.option("--vgg", type=PATH, help="A folder with VGG-16's model.safetensors, instead of the download.")
@device_option
def train(
    paintings: tuple[Path, ...],
    pictures: tuple[Path, ...],
    hold_out: tuple[str, ...],
    samples: Path | None,
    **options: Any,
) -> None:
    """Learn the style of a painting or an .ora stack.

    Ctrl+C stops it, and the same command goes on from there. Under torchrun, it spreads over several devices.
    """

    def files(given: tuple[Path, ...]) -> list[Path]:
        found = (path for each in given for path in (outputs.pictures_in(each) if each.is_dir() else [each]))
        return [path for path in found if not any(map(path.match, hold_out))]

    styles, others, leads = files(paintings), files(pictures), os.environ.get("RANK", "0") == "0"
    from underpaint import networks
    from underpaint.files import images

    def keep(sample: "Pixels") -> None:
        assert samples
        task = outputs.Task(styles[0], samples / f"sample-{len(list(samples.glob('sample-*.png'))):04}.png", None)
        task.make_folder()
        images.write(images.Picture(sample), task.output)

    with progress_bar("Training") if leads else nullcontext() as bar:
        progress, on_sample = bar.within(0, 1) if bar else None, keep if samples else None
        path = networks.train(styles, pictures=others, progress=progress, on_sample=on_sample, **options)
    if leads:
        click.echo(path)

"""Time, peak memory and error of the engine as a picture grows.

    python benchmarks/scaling.py PICTURE... [--megapixels 1 4 24] [--device cpu]

Each row is measured in a process of its own, after a warm-up on a small picture.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from PIL import Image

COLUMNS = ("picture", "MP", "decompose s", "s/MP", "render s", "save s", "peak GB", "GPU GB", "L1", "exact")


def resized(path: Path, megapixels: float) -> np.ndarray:
    picture = Image.open(path).convert("RGB")
    factor = (megapixels * 1e6 / (picture.width * picture.height)) ** 0.5
    return np.asarray(picture.resize((round(picture.width * factor), round(picture.height * factor))))


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def measure(path: Path, megapixels: float, device: str) -> list[str]:
    import underpaint  # before torch, as on the command line and in the server

    # isort: split
    import torch

    source = resized(path, megapixels)
    underpaint.decompose(resized(path, 0.9), device=device)
    document, seconds = timed(lambda: underpaint.decompose(source, device=device))
    with tempfile.TemporaryDirectory() as folder:
        _, save_seconds = timed(lambda: document.save(Path(folder, "stack.ora")))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    gpu_peak = torch.cuda.max_memory_allocated() / 1e9 if torch.cuda.is_initialized() else 0
    rendered, render_seconds = timed(document.render)
    wanted = source / np.float32(255)
    figures = seconds, seconds / megapixels, render_seconds, save_seconds, peak, gpu_peak
    return [
        path.stem,
        f"{megapixels:g}",
        *(f"{figure:.2f}" for figure in figures),
        f"{np.abs(document.render(residual=False) - wanted).mean():.4f}",
        "yes" if np.array_equal(rendered, wanted) else "NO",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pictures", nargs="+", type=Path)
    parser.add_argument("--megapixels", nargs="+", type=float, default=[0.25, 1, 4, 12, 24])
    parser.add_argument("--device", default="auto")
    given = parser.parse_args()
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for path in given.pictures:
            for megapixels in given.megapixels:
                print("|", " | ".join(pool.submit(measure, path, megapixels, given.device).result()), "|", flush=True)


if __name__ == "__main__":
    main()

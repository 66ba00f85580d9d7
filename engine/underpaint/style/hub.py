"""Pretrained weights, from the Hugging Face hub on first use or from a folder that the user names."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from underpaint.progress import Progress
from underpaint_common.errors import UnderpaintError

WEIGHTS_NAME = "model.safetensors"


@dataclass(frozen=True)
class Model:
    label: str
    repository: str
    megabytes: int


def weights_file(model: Model, folder: Path | None, progress: Progress) -> Path:
    if folder is not None:
        return folder / WEIGHTS_NAME
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(model.repository, WEIGHTS_NAME)
    if isinstance(cached, str):
        return Path(cached)
    return _download(model, progress.part(0, 1, f"Downloading {model.label} ({model.megabytes} MB, only once)"))


def _download(model: Model, progress: Progress) -> Path:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Reporter(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0), file=io.StringIO())

        def update(self, n: float = 1) -> None:
            self.n: float = self.n + n
            progress.report(min(self.n / (model.megabytes * 1e6), 1))

    try:
        return Path(hf_hub_download(model.repository, WEIGHTS_NAME, tqdm_class=Reporter))
    except UnderpaintError:
        raise
    except Exception as error:  # the hub's HTTP library, whose errors share no base, differs between its versions
        raise UnderpaintError(
            f"Cannot download {model.label} ({model.megabytes} MB) from the Hugging Face hub. Check the network and "
            f"the disk, or name a folder that holds {WEIGHTS_NAME} of {model.repository}."
        ) from error

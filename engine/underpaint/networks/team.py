"""The processes that `torchrun` starts, or the one that runs alone. They exchange tensors, never pickles."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """The leader alone reads the checkpoint and writes files, so machines need share no disk."""
        return self.rank == 0

    def follow(self, tensors: Iterable[Tensor]) -> None:
        """Take the leader's values, in place."""
        if self.size > 1:
            for values in tensors:
                distributed.broadcast(values, 0)

    def average(self, values: Tensor) -> Tensor:
        if self.size > 1:
            distributed.all_reduce(values)
        return values / self.size


@contextmanager
def joined(device: torch.device) -> Iterator[Team]:
    if not distributed.is_available() or not distributed.is_torchelastic_launched():
        yield Team(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Team(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()

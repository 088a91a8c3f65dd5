"""Which cores sample and validate, which device updates, and the other ranks under torchrun."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import joblib
import psutil
import torch
from torch import distributed

from vrp_kit.errors import InputError
from vrp_kit.workbench.settings import Training

PROCESS_BYTES = 300_000_000  # of a spawned worker: its own torch, about 220 MB, and its work
MEMORY_SHARE = 0.5  # of what is free, for such workers. A forked one shares its parent's torch


class Layout(NamedTuple):
    samplers: int  # processes
    validators: int
    training_cores: list[int]  # of the samplers and the update; empty where all are shared
    validation_cores: list[int]


def usable_cores() -> list[int]:
    known = getattr(psutil.Process(), "cpu_affinity", None)
    return known() if known else list(range(os.cpu_count() or 1))


def core_count() -> int:
    """The cores that this process may keep busy. joblib knows of a container's quota."""
    return min(len(usable_cores()), joblib.cpu_count())


def room_in_memory() -> int:
    """How many more workers can be spawned."""
    return int(MEMORY_SHARE * psutil.virtual_memory().available / PROCESS_BYTES)


def pin(cores: Sequence[int]) -> None:
    """Keep this process on these cores, if any are given."""
    if cores:
        with suppress(AttributeError, OSError, psutil.Error):  # macOS has no such setting
            psutil.Process().cpu_affinity(list(cores))


@contextmanager
def one_thread() -> Iterator[None]:
    """The number of threads changes how sums are rounded, and training magnifies that."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def cores_for(training: Training, usable: list[int]) -> int:
    return training.cores or min(len(usable), core_count())


def layout_of(training: Training, usable: list[int], spawned: bool = False) -> Layout:
    """Validation has cores of its own, if that leaves one to each sampler and one to the update.

    Spawned processes are dear, so only those start that have a core, and room in the memory.
    """
    cores = cores_for(training, usable)
    samplers = min(training.samplers, cores) if training.loop == "pipeline" else 0
    validators = min(training.validators, cores)
    shared = min(cores, len(usable)) <= samplers + validators
    if spawned:
        room = min(cores - 1, room_in_memory())
        validators = min(validators, max(room - samplers, 1))
        samplers = min(samplers, max(room - validators, 1))
    if shared:
        return Layout(samplers, validators, [], [])
    return Layout(samplers, validators, usable[:-validators], usable[-validators:])


def ranks() -> int:
    """The number of processes that torchrun has started, or 1."""
    return int(os.environ.get("WORLD_SIZE", 1))


def rank() -> int:
    return int(os.environ.get("RANK", 0)) if ranks() > 1 else 0


def device_name(text: str) -> str:
    """The device that a setting names: the first of several cards, or this rank's own."""
    text = text.strip().lower()
    if text in ("auto", "cpu"):
        return text
    if text == "cuda":
        return f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    cards = [re.fullmatch(r"\s*(?:cuda:)?([0-9]{1,3})\s*", x) for x in re.split("[,，]", text)]
    if not all(cards):
        raise InputError(f"{text!r:.80} is no device. Give auto, cpu, cuda:0, or numbers like 0,1.")
    place = int(os.environ.get("LOCAL_RANK", 0)) if ranks() > 1 else 0
    if place >= len(cards):
        raise InputError(f"{text} names too few cards. Give one for each of torchrun's processes.")
    return f"cuda:{int(cards[place][1])}"  # type: ignore[index]


def from_first_rank(value: Any = None) -> Any:
    """Send a value to the other ranks, or on one of those, receive it."""
    box = [value]
    if distributed.is_initialized():
        distributed.broadcast_object_list(box)
    return box[0]

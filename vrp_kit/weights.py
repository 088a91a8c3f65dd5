"""Weight files: a network's kind, settings and tensors, with a format version.

A checkpoint is a weight file with more entries, so either can be given to `solve`.
"""

import io
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import torch
from torch import nn

from vrp_kit.errors import InputError
from vrp_kit.files import bundled, replacing

FORMAT_VERSION = 1


class Network(nn.Module):
    """A network that can be rebuilt from a file, as `cls(cls.Shape(**stored))`."""

    kind: ClassVar[str]  # names the class in weight files, so it never changes
    Shape: ClassVar[type]  # a dataclass of plain values: widths, numbers of layers

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


AnyNetwork = TypeVar("AnyNetwork", bound=Network)


def save(network: Network, path: str | Path, **more: Any) -> None:
    """Write the network atomically. `more` holds tensors and plain values only."""
    record = {
        "format": FORMAT_VERSION,
        "kind": network.kind,
        "shape": asdict(network.shape),
        "state": {name: tensor.cpu() for name, tensor in network.state_dict().items()},
    }
    buffer = io.BytesIO()
    torch.save(record | more, buffer)
    with replacing(path) as scratch:
        scratch.write_bytes(buffer.getvalue())


def locate(weights: str | Path) -> Path:
    """The file behind a bundled name, such as "cvrp20", or a path."""
    names = sorted(file.stem for file in bundled("pretrained").glob("*.pt"))
    if weights in names:
        return bundled("pretrained") / f"{weights}.pt"
    path = Path(weights).expanduser()
    if not path.is_file():
        raise InputError(
            f"There is no weight file {str(weights)!r}. Give the path of a .pt file, "
            f"or a bundled name: {', '.join(names)}."
        )
    return path


def read(weights: str | Path) -> dict[str, Any]:
    """Everything in a weight file. Nothing in the file is executed."""
    path = locate(weights)
    try:
        record = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # torch raises half a dozen kinds, depending on the damage
        raise InputError(
            f"{path} is cut short, damaged, or not a weight file. Copy or train it again."
        ) from error
    if not isinstance(record, dict) or not {"format", "kind", "shape", "state"} <= record.keys():
        raise InputError(f"{path} is not a vrp-kit weight file. Give one that vrp-kit trained.")
    if record["format"] != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {record['format']}, and this vrp-kit reads version "
            f"{FORMAT_VERSION}. Upgrade vrp-kit."
        )
    return record


def load(weights: str | Path, *classes: type[AnyNetwork]) -> AnyNetwork:
    """Rebuild the stored network, which must be of one of `classes`."""
    record = read(weights)
    known = {cls.kind: cls for cls in classes}
    if record["kind"] not in known:
        raise InputError(
            f"{weights} holds the wrong kind of network, {record['kind']!r}. "
            f"Give weights of kind {' or '.join(map(repr, known))}."
        )
    cls = known[record["kind"]]
    try:
        with torch.random.fork_rng(devices=[]):  # loading leaves the caller's seed alone
            network = cls(cls.Shape(**record["shape"]))
        network.load_state_dict(record["state"])
    except (TypeError, RuntimeError) as error:
        raise InputError(
            f"{weights} is damaged: its tensors do not fit its settings. Copy or train it again."
        ) from error
    if not all(parameter.isfinite().all() for parameter in network.parameters()):
        raise InputError(f"{weights} holds NaN weights. Train again with a lower learning rate.")
    return network.eval()

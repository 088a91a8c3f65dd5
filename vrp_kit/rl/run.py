"""The record of a training run, and its checkpoint."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from vrp_kit import weights
from vrp_kit.errors import InputError
from vrp_kit.rl.optimiser import Optimiser
from vrp_kit.rl.settings import Settings

MAY_CHANGE_ON_RESUME = {"steps", "seconds", "device", "validate_every"}


@dataclass
class Run:
    network: Any
    settings: Settings
    about: dict[str, Any] = field(default_factory=dict)  # the problem's own settings
    out: Path | None = None  # the folder of checkpoint.pt and weights.pt
    history: list[dict[str, float]] = field(default_factory=list, repr=False)  # a row a step

    @property
    def steps(self) -> int:
        return len(self.history)

    @property
    def seconds(self) -> float:
        return self.history[-1]["seconds"] if self.history else 0.0

    @property
    def spent(self) -> float:
        """The share of the budget that is used: 1 or more ends the run."""
        steps, seconds = self.settings.steps, self.settings.seconds
        return max(self.steps / steps if steps else 0, self.seconds / seconds if seconds else 0)

    @property
    def weights(self) -> Path | None:
        return self.out / "weights.pt" if self.out else None

    def curve(self, name: str, over: str = "step") -> tuple[list[float], list[float]]:
        """One figure of the history, as x and y, at the steps that recorded it."""
        rows = [row for row in self.history if name in row]
        return [row[over] for row in rows], [row[name] for row in rows]


def save_checkpoint(run: Run, optimiser: Optimiser, out: Path) -> None:
    """No random state is stored: each step seeds itself from the seed and its own number."""
    training = {
        "settings": asdict(run.settings),
        "about": run.about,
        "last": run.history[-1] if run.history else {},
    }
    weights.save(
        run.network,
        out / "checkpoint.pt",
        training=training,
        history=run.history,
        optimiser=[part.state_dict() for part in optimiser.parts],
    )
    weights.save(run.network, out / "weights.pt", training=training)


def restore_checkpoint(run: Run, optimiser: Optimiser, out: Path) -> None:
    path = out / "checkpoint.pt"
    if not path.is_file():
        raise InputError(f"There is nothing to resume: {path} is missing. Start without resume.")
    record = weights.read(path)
    if "optimiser" not in record:
        raise InputError(f"{path} holds weights only. Start a new run from these weights.")
    stored = record["training"]["settings"] | record["training"]["about"] | record["shape"]
    asked = asdict(run.settings) | run.about | asdict(run.network.shape)
    for name, value in (stored | {"kind": record["kind"]}).items():
        now = run.network.kind if name == "kind" else asked.get(name)
        if name not in MAY_CHANGE_ON_RESUME and now != value:
            raise InputError(
                f"{path} was trained with {name}={value!r}, not {now!r}. "
                "Resume with the same settings, or train into another folder."
            )
    run.network.load_state_dict(record["state"])
    run.history = record["history"]
    for part, state in zip(optimiser.parts, record["optimiser"], strict=True):
        part.load_state_dict(state)

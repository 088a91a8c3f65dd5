"""The network being trained: the kit's one PPO update, watched from outside, and checkpoints."""

import copy
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field, replace

import cloudpickle
import torch
from torch import Tensor

from vrp_kit import rl
from vrp_kit.errors import InputError
from vrp_kit.rl.ppo import ppo_update
from vrp_kit.rl.runtime import checkpoints, hardware
from vrp_kit.rl.runtime.optimiser import Optimiser
from vrp_kit.rl.runtime.weights import Network
from vrp_kit.workbench.execution.pipeline.sampling import Batch
from vrp_kit.workbench.execution.processes import Stopped
from vrp_kit.workbench.execution.units import Setup
from vrp_kit.workbench.hardware import device_name, from_first_rank, rank, ranks
from vrp_kit.workbench.records import Figures
from vrp_kit.workbench.store import ENTRY_VERSION, read_model

SECONDS_BETWEEN_REPORTS = 0.25


@dataclass
class Trained:
    """Only what has been through an update counts."""

    episodes: int = 0
    steps: int = 0
    dropped_steps: int = 0
    update: int = 0
    optimiser_steps: int = 0
    tasks: list[int] = field(default_factory=list)

    def counts(self) -> Figures:
        return {x: getattr(self, x) for x in ("update", "episodes", "steps", "dropped_steps")}


class Trainee:
    """A network, its optimiser and its history. Setting `stop` ends an update early."""

    def __init__(
        self,
        setup: Setup,
        device: torch.device,
        checkpoint: bytes | None,
        emit: Callable[..., None],
    ) -> None:
        self.setup = setup
        self.device = device
        self.emit = emit
        self.stop = threading.Event()
        seed = setup.definition["seeds"][0]
        self.learning = replace(setup.learner.learning(setup.settings), seed=seed)
        torch.manual_seed(seed)  # for the first weights, and then for the order of minibatches
        self.network = setup.learner.network(setup.settings).to(device).eval()
        self.optimiser = Optimiser(self.network, self.learning)
        about = {"problem": setup.problem.name, "experiment": setup.definition["id"]}
        self.run = rl.Run(self.network, self.learning, about)
        self.trained = Trained()
        if checkpoint is not None:
            self.restore(checkpoint)
        self.reported_at = 0.0
        self.started = time.perf_counter() - self.run.seconds
        self.score = setup.learner.scorer(setup.settings)  # which makes this a task for `scorer`
        self.scorer = hardware.scorer(self, self.network)  # type: ignore[arg-type]

    def close(self) -> None:
        del self.scorer  # see `hardware.scorer`

    def on_cpu(self) -> Network:
        """The network, or a copy of it, for sampling and validation, which use only CPUs."""
        self.network.zero_grad()
        return self.network if self.device.type == "cpu" else copy.deepcopy(self.network).cpu()

    def frozen(self) -> bytes:
        """The policy as it is now, for other processes."""
        return cloudpickle.dumps((self.setup, self.on_cpu()))

    def update(self, batch: Batch) -> Figures:
        """Learn from a batch, and return the counts and the figures of the update.

        Under torchrun, every rank calls this with the same batch.
        """
        trained = self.trained
        samples = [sample for _, sample in batch]
        whole = with_decisions(self.setup.learner.merge([sample.episodes for sample in samples]))
        episodes = whole
        problems = len(whole.reward)
        if 1 < ranks() <= problems:  # a batch too small to divide is learned whole by every rank
            episodes = whole.select(torch.arange(rank(), problems, ranks()))
            problems //= ranks()  # the same on every rank
        episodes = on_device(episodes, self.device, self.setup.learner.inputs_on_device)
        minibatches = min(self.learning.minibatches, problems)
        self.run.settings = replace(self.learning, problems=problems, minibatches=minibatches)
        spent = trained.episodes / self.setup.definition["training"]["episodes"]
        self.optimiser.follow_schedule(trained.update, spent)
        self.minibatches_done = 0
        self.seconds = {"advantages": 0.0, "forward": 0.0, "backward": 0.0}
        self.stage_began = time.perf_counter()
        self.network.train()
        figures = ppo_update(self.timed_score, self, episodes, self.run.settings)  # type: ignore[arg-type]
        self.network.eval()

        count = sum(task.episodes for task, _ in batch)
        trained.update += 1
        trained.episodes += count
        trained.steps += sum(sample.steps for sample in samples)
        trained.tasks += [number for task, _ in batch for number in task.numbers]
        figures["mean_return"] = sum(sample.reward for sample in samples) / count
        figures["completion_rate"] = sum(sample.finished for sample in samples) / count
        self.run.record(figures, whole, time.perf_counter() - self.started)
        self.run.history[-1]["mean_return"] = float(figures["mean_return"])  # as it is reported
        return trained.counts() | figures

    def end_stage(self, stage: str) -> None:
        now = time.perf_counter()
        self.seconds[stage] += now - self.stage_began
        self.stage_began = now

    def timed_score(self, episodes: rl.Episodes) -> rl.Scores:
        if self.minibatches_done == 0:
            self.end_stage("advantages")
        return self.scorer(episodes)

    def descend(self, loss: Tensor) -> None:
        """The optimiser's step, timed and reported. Raises Stopped if that was asked for."""
        self.end_stage("forward")
        self.optimiser.descend(loss)
        self.end_stage("backward")
        self.minibatches_done = done = self.minibatches_done + 1
        settings = self.run.settings
        self.trained.optimiser_steps += 1
        stop = self.stop.is_set()
        last = stop or done == settings.epochs * settings.minibatches
        if last or done == 1 or time.monotonic() - self.reported_at > SECONDS_BETWEEN_REPORTS:
            self.reported_at = time.monotonic()
            epoch, minibatch = divmod(done - 1, settings.minibatches)
            progress = {
                "update": self.trained.update + 1,
                "epoch": epoch + 1,
                "epochs": settings.epochs,
                "minibatch": minibatch + 1,
                "minibatches": settings.minibatches,
                "optimiser_steps": self.trained.optimiser_steps,
                "seconds": self.seconds,
            }
            message = f"Epoch {epoch + 1}, minibatch {minibatch + 1}."
            self.emit("updating", message, progress, "debug")
        if stop:
            raise Stopped

    def checkpoint(self) -> bytes:
        """The kit's one checkpoint, with the entry that `models` describes."""
        cuda = torch.cuda.get_rng_state(self.device) if self.device.type == "cuda" else None
        entry = {
            "format": ENTRY_VERSION,
            "definition": self.setup.definition,
            "trained": asdict(self.trained),
            "random": {"cpu": torch.get_rng_state(), "cuda": cuda},
        }
        return checkpoints.to_bytes(self.run, self.optimiser, workbench=entry)

    def restore(self, checkpoint: bytes) -> None:
        record = read_model(checkpoint)
        checkpoints.restore(record, self.run, self.optimiser)
        self.trained = Trained(**record["workbench"]["trained"])
        states = record["workbench"]["random"]
        torch.set_rng_state(states["cpu"])
        if self.device.type == "cuda" and states["cuda"] is not None:
            torch.cuda.set_rng_state(states["cuda"], self.device)


def with_decisions(episodes: rl.Episodes) -> rl.Episodes:
    """An episode with no choice in it teaches nothing, and a minibatch of those has no loss."""
    chose = episodes.active.flatten(1).any(dim=1)  # (problems,)
    if not chose.any():
        raise InputError("No decision came up in a whole batch. Raise conditions.step_limit.")
    return episodes if chose.all() else episodes.select(chose.nonzero()[:, 0])


def on_device(episodes: rl.Episodes, device: torch.device, inputs_too: bool) -> rl.Episodes:
    tensors = {name: x.to(device) for name, x in episodes._asdict().items() if torch.is_tensor(x)}
    inputs = {name: x.to(device) if inputs_too else x for name, x in episodes.inputs.items()}
    return episodes._replace(**tensors, inputs=inputs)


def share_updates(device_setting: str) -> int:
    """What torchrun's other ranks do: their share of each update. Returns how many there were."""
    device = hardware.pick_device(device_name(device_setting))
    updates = 0
    with hardware.process_group(device), suppress(RuntimeError):  # the first rank says why it left
        setup, checkpoint = cloudpickle.loads(from_first_rank())
        with closing(Trainee(setup, device, checkpoint, lambda *_: None)) as trainee:
            while (batch := from_first_rank()) is not None:
                trainee.update(batch)
                updates += 1
    return updates

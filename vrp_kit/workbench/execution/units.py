"""What a worker is given: adapters and plain values, and never a path."""

import random
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from vrp_kit.rl.runtime import weights
from vrp_kit.rl.runtime.weights import Network
from vrp_kit.workbench.adapters import Algorithm, Branch, Learner, Outcome, Problem
from vrp_kit.workbench.definitions import Definition
from vrp_kit.workbench.execution.processes import Channel
from vrp_kit.workbench.records import Figures
from vrp_kit.workbench.store import plain

BranchAndStart = tuple[Branch, Branch | None]  # see `Setup.play_on`


@dataclass(frozen=True)
class Setup:
    """A definition, with the two adapters that it names."""

    problem: Problem
    algorithm: Algorithm
    definition: Definition

    @property
    def settings(self) -> Any:
        return self.algorithm.settings(**self.definition["parameters"])

    @property
    def conditions(self) -> Any:
        return self.problem.conditions(**self.definition["conditions"])

    @property
    def learner(self) -> Learner:
        assert self.algorithm.learner
        return self.algorithm.learner

    def play(
        self, data: Any, seed: int, network: Network | None, branch: Branch | None = None
    ) -> Outcome:
        """One episode, the same wherever it runs: for a test and for a validation alike."""
        model = [network] if self.algorithm.learner else []
        seed_everything(seed)
        with torch.no_grad():
            return self.problem.play(
                self.problem.from_data(data),
                lambda instance: self.algorithm.solve(instance, self.settings, seed, *model),
                self.conditions,
                seed,
                branch,
            )

    def play_on(
        self, data: Any, seed: int, network: Network | None, branch: Branch, start: Branch | None
    ) -> Outcome:
        """A branch. An algorithm that has played since `start` keeps its plans and its memory.

        No recording holds those, so it plays from there again. If that leads to another past, as
        a limit in seconds may, it takes over at the branch as any other algorithm does.
        """

        def past(trace: Any) -> list[list[str]]:
            return self.problem.events(self.problem.from_data(data), trace)[: branch.frame + 1]

        outcome = self.play(data, seed, network, start)
        if start == branch or past(plain(outcome.trace)) == past(branch.trace):
            return outcome
        return self.play(data, seed, network, branch)


def seed_everything(seed: int) -> None:
    """For an algorithm that draws from a global generator."""
    random.seed(seed)
    np.random.seed(seed % 2**32)
    torch.default_generator.manual_seed(seed)


def run_once(
    channel: Channel,
    setup: Setup,
    data: Any,
    seed: int,
    model: bytes | None,
    branch: BranchAndStart | None,
) -> Figures:
    """The run unit of a test: the figures of a `Result`, and the trace."""
    started = time.process_time()
    network = None if model is None else weights.load(model, *setup.learner.networks)
    if branch:
        outcome = setup.play_on(data, seed, network, *branch)
    else:
        outcome = setup.play(data, seed, network)
    result = outcome._asdict() | {"finished": outcome.objective is not None}
    result["return"] = result.pop("reward")
    if outcome.infeasible is None:
        del result["infeasible"]
    return plain(result | {"seconds": time.process_time() - started})

"""Numbered tasks, and one round of playing them with one fixed model."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, NamedTuple, NoReturn

import numpy as np
import torch

from vrp_kit.errors import InputError
from vrp_kit.workbench.adapters import Sample, listening
from vrp_kit.workbench.execution.processes import Channel, Failure, Message, Pool
from vrp_kit.workbench.execution.units import Setup, seed_everything
from vrp_kit.workbench.records import Figures

RETRIES = 2  # of a task whose process dies
SECONDS_BETWEEN_REPORTS = 0.5


class Task(NamedTuple):
    number: int
    instances: list[int]  # places in the training set
    seed: int
    episodes: int
    others: tuple[int, ...] = ()  # the numbers of more tasks, whose instances it plays too

    @property
    def numbers(self) -> list[int]:
        return [self.number, *self.others]

    def about(self) -> Figures:
        return {"task": self.number, "instances": self.instances, "seed": self.seed}


Batch = list[tuple[Task, Sample]]


@dataclass
class Tasks:
    """The budget, divided into tasks. A task's number fixes its instances and its seed."""

    episodes_left: int
    trained: set[int]  # the numbers that a checkpoint has learned from already
    instances: int  # in the training set
    instances_per_task: int
    rollouts: int
    seed: int
    next_number: int = 0
    dropped: list[Task] = field(default_factory=list)  # which come first

    def __bool__(self) -> bool:
        return bool(self.dropped) or self.episodes_left > 0

    def take(self) -> Task:
        if self.dropped:
            self.dropped.sort()
            return self.dropped.pop(0)
        while self.next_number in self.trained:
            self.next_number += 1
        number = self.next_number
        self.next_number += 1
        count = min(self.instances_per_task, math.ceil(self.episodes_left / self.rollouts))
        self.episodes_left -= count * self.rollouts
        first = number * self.instances_per_task  # the set is gone through in shuffled laps
        places = [divmod(first + i, self.instances) for i in range(count)]
        instances = [int(shuffled(self.instances, self.seed, lap)[i]) for lap, i in places]
        seed = int(np.random.default_rng([self.seed, number, 1]).integers(2**62))
        return Task(number, instances, seed, count * self.rollouts)

    def take_together(self, count: int) -> Task:
        """The next `count` tasks, or all that are left, as one with the seed of the first."""
        tasks = [self.take() for _ in range(count) if self]
        return tasks[0]._replace(
            instances=[place for task in tasks for place in task.instances],
            episodes=sum(task.episodes for task in tasks),
            others=tuple(task.number for task in tasks[1:]),
        )


@lru_cache(maxsize=1)
def shuffled(count: int, seed: int, lap: int) -> np.ndarray:
    return np.random.default_rng([seed, lap, 2]).permutation(count)


def play_task(channel: Channel, setup: Setup, network: Any, data: list[Any], seed: int) -> Sample:
    """The job of a sampler. Its notes are the number of steps so far."""
    reported = time.monotonic()

    def step(steps: int) -> None:
        nonlocal reported
        channel.tick(steps)
        if time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
            channel.send(channel.steps)
            reported = time.monotonic()

    instances = [setup.problem.from_data(each) for each in data]
    seed_everything(seed)
    with torch.no_grad(), listening(step):
        return setup.learner.sample(network, instances, setup.settings, setup.conditions, seed)


def fail(task: Task, failure: Failure, emit: Callable[..., None]) -> NoReturn:
    emit("message", f"Task {task.number}: {failure.details}", task.about(), "error")
    raise InputError(f"Sampling failed in task {task.number}. {failure.error}")


@dataclass
class Round:
    """Each sampler plays one task. If `dynamic`, it goes on until every other has finished one."""

    number: int
    tasks: Tasks
    data: list[Any]
    pool: Pool
    policy: bytes
    samplers: int
    dynamic: bool
    emit: Callable[..., None]

    def __post_init__(self) -> None:
        self.running: dict[int, Task] = {}  # by sampler
        self.steps: dict[int, int] = {}  # by task
        self.kept: Batch = []
        self.dropped = self.dropped_steps = 0
        for sampler in range(self.samplers):
            self.assign(sampler)
        self.awaited = set(self.running)  # the samplers that have yet to finish a task
        if self.running:
            self.report(f"Round {self.number} samples.")

    def assign(self, sampler: int) -> None:
        if self.tasks:
            self.running[sampler] = task = self.tasks.take()
            data = [self.data[place] for place in task.instances]
            work = partial(play_task, data=data, seed=task.seed)
            self.pool.submit(sampler, work, self.policy, RETRIES)

    def receive(self, message: Message) -> None:
        sampler, kind, payload = message
        task = self.running[sampler]
        about = task.about()
        if kind == "failed":
            fail(task, payload, self.emit)
        if kind == "retried":
            self.emit("message", f"Task {task.number} starts again. {payload}", about, "warning")
        elif kind == "note":
            self.steps[task.number] = payload
            self.report(f"Task {task.number} is at step {payload}.")
        elif kind == "stopped":
            self.tasks.dropped.append(self.running.pop(sampler))
            self.dropped += task.episodes
            self.dropped_steps += payload
            self.steps.pop(task.number, None)
            self.report(f"Task {task.number} is dropped after {payload} steps.", dropped=about)
        else:
            self.kept.append((self.running.pop(sampler), payload))
            self.steps[task.number] = payload.steps
            last = self.awaited == {sampler}
            self.awaited.discard(sampler)
            if self.dynamic and self.awaited:
                self.assign(sampler)
            self.report(f"Task {task.number} has finished, in {payload.steps} steps.", kept=about)
            if last:
                for never_begun in self.pool.stop():
                    self.receive(never_begun)

    def report(self, message: str, **more: Any) -> None:
        done = len(self.kept)
        data = {"round": self.number, "done": done, "total": done + len(self.running)}
        self.emit("sampling", message, data | {"steps": sum(self.steps.values())} | more, "debug")

    def batch(self) -> Batch:
        """The finished tasks by number, so that it does not matter who finished first."""
        return sorted(self.kept, key=lambda each: each[0].number)

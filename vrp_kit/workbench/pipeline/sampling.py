"""Numbered tasks, and one round of playing them with one fixed model."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from vrp_kit.errors import InputError
from vrp_kit.workbench.adapters import Sample, listening
from vrp_kit.workbench.children import Channel, Message, Pool
from vrp_kit.workbench.units import seed_everything

RETRIES = 2  # of a task whose process dies
SECONDS_BETWEEN_REPORTS = 0.5


class Task(NamedTuple):
    number: int
    instances: list[int]  # places in the training set
    seed: int
    episodes: int


class Tasks:
    """The budget, dealt out in tasks. A task's number fixes its instances and its seed."""

    def __init__(
        self, episodes: int, trained: set[int], instances: int, each: int, rollouts: int, seed: int
    ) -> None:
        self.undealt, self.trained, self.next = episodes, trained, 0
        self.instances, self.each, self.rollouts, self.seed = instances, each, rollouts, seed
        self.dropped: list[Task] = []
        self.order: tuple[int, Any] = -1, None

    def __bool__(self) -> bool:
        return bool(self.dropped) or self.undealt > 0

    def take(self) -> Task:
        if self.dropped:
            self.dropped.sort()
            return self.dropped.pop(0)
        while self.next in self.trained:
            self.next += 1
        number, count = self.next, min(self.each, -(-self.undealt // self.rollouts))
        self.next, self.undealt = number + 1, self.undealt - count * self.rollouts
        instances = [self.instance(number * self.each + i) for i in range(count)]
        seed = int(np.random.default_rng([self.seed, number, 1]).integers(2**62))
        return Task(number, instances, seed, count * self.rollouts)

    def instance(self, position: int) -> int:
        """The training set is gone through again and again, shuffled each time."""
        lap, place = divmod(position, self.instances)
        if self.order[0] != lap:
            self.order = lap, np.random.default_rng([self.seed, lap, 2]).permutation(self.instances)
        return int(self.order[1][place])


def play_task(channel: Channel, data: list[Any], seed: int) -> Sample:
    """In a sampler's process."""
    setup, network = channel.shared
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


class Round:
    """Each sampler plays one task. If `dynamic`, it goes on until every other has finished one."""

    def __init__(
        self,
        number: int,
        tasks: Tasks,
        data: list[Any],
        pool: Pool,
        policy: bytes,
        samplers: int,
        dynamic: bool,
        emit: Callable[..., None],
    ) -> None:
        self.number, self.tasks, self.data, self.pool = number, tasks, data, pool
        self.policy, self.dynamic, self.emit = policy, dynamic, emit
        self.running: dict[int, Task] = {}  # by sampler
        self.steps: dict[int, int] = {}  # by task
        self.kept: list[tuple[Task, Sample]] = []
        self.dropped = self.dropped_steps = 0
        for sampler in range(samplers):
            self.deal(sampler)
        self.awaited = set(self.running)  # the samplers that have yet to finish a task
        self.report(f"Round {number} samples.")

    def deal(self, sampler: int) -> None:
        if self.tasks:
            self.running[sampler] = task = self.tasks.take()
            data = [self.data[place] for place in task.instances]
            work = partial(play_task, data=data, seed=task.seed)
            self.pool.submit(sampler, work, self.policy, RETRIES)

    def receive(self, message: Message) -> None:
        sampler, kind, payload = message
        task = self.running[sampler]
        about = {"task": task.number, "instances": task.instances, "seed": task.seed}
        if kind == "failed":
            failure = payload.get("trace") or payload["error"]
            self.emit("message", f"Task {task.number}: {failure}", about, "error")
            raise InputError(f"Sampling failed in task {task.number}. {payload['error']}")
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
                self.deal(sampler)
            self.report(f"Task {task.number} has finished, in {payload.steps} steps.", kept=about)
            for unbegun in self.pool.stop() if last else []:
                self.receive(unbegun)

    def report(self, message: str, **more: Any) -> None:
        done, steps = len(self.kept), sum(self.steps.values())
        data = {"round": self.number, "done": done, "total": done + len(self.running)}
        self.emit("sampling", message, data | {"steps": steps} | more, "debug")

    def batch(self) -> list[tuple[Task, Sample]]:
        """By number, so that it does not matter who finished first."""
        return sorted(self.kept, key=lambda each: each[0].number)

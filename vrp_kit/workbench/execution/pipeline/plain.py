"""The plain loop: sample a batch with the current model, and learn from it, in one process.

round        1                   2
this one     batch 1, update 1   batch 2, update 2
validators                       model 1 . . . . .
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from vrp_kit.workbench.adapters import Sample
from vrp_kit.workbench.execution.pipeline.sampling import Task, fail, play_task
from vrp_kit.workbench.execution.pipeline.trainer import Trainer
from vrp_kit.workbench.execution.processes import Channel, Stopped, attempt


class PlainLoop(Trainer):
    """It has the pipeline's tasks and batches, but plays a batch's instances side by side."""

    def rounds(self) -> None:
        number = 0
        while self.tasks:
            number += 1
            self.round(number)

    def round(self, number: int) -> None:
        before = self.trainee.trained.counts()
        started = time.time()
        clock = time.perf_counter()
        task = self.tasks.take_together(self.training.samplers)
        self.announce("sampling")
        sample = self.finish(self.sample, number, task)
        sampling_seconds = time.perf_counter() - clock
        self.announce("training")
        now = self.finish(self.learn, [(task, sample)])
        training_seconds = time.perf_counter() - clock
        self.after_update(before, now)

        episodes = [before["episodes"] + 1, now["episodes"]]
        figures = {
            "round": number,
            "sampled": episodes,
            "trained": episodes,
            "policy_version": before["update"],
            "kept": task.episodes,
            "dropped": 0,
            "dropped_steps": 0,
            "started": started,
            "sampling_seconds": sampling_seconds,
            "training_seconds": training_seconds,
            "waited": None,
            "wait_seconds": 0.0,
        }
        self.channel.emit("round", f"Round {number} has ended.", figures, "debug")

    def finish(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """The result of some work. Meanwhile the validators are served, and a cancel is heeded."""
        future = self.begin(work, *arguments)
        while not future.done():
            self.listen()
        return future.result()

    def sample(self, number: int, task: Task) -> Sample:
        def report(steps: int, finished: bool = False) -> None:
            total = len(task.numbers)
            data = {"round": number, "done": total * finished, "total": total, "steps": steps}
            self.channel.emit("sampling", f"Round {number} is at step {steps}.", data, "debug")

        report(0)
        data = [self.data[place] for place in task.instances]
        network = self.trainee.on_cpu()
        work = partial(play_task, setup=self.setup, network=network, data=data, seed=task.seed)
        kind, payload = attempt(work, Channel(report, self.trainee.stop.is_set))
        if kind == "failed":
            fail(task, payload, self.channel.emit)
        if kind == "stopped":
            raise Stopped
        report(payload.steps, finished=True)
        return payload

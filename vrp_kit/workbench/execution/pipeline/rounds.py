"""The pipeline. In each round, the next batch is sampled while the last is learned from.

round        1          2          3          4
samplers     batch 1    batch 2    batch 3
update                  batch 1    batch 2    batch 3
validators                         model 1 . . . . . . .  model 3
"""

import time

from vrp_kit.workbench.execution.pipeline.sampling import Batch, Round
from vrp_kit.workbench.execution.pipeline.trainer import Trainer


class Pipeline(Trainer):
    """Other processes sample, with a model that is at most one update behind."""

    def rounds(self) -> None:
        batch: Batch = []
        number = 0
        while batch or self.tasks:
            number += 1
            batch = self.round(number, batch)

    def round(self, number: int, batch: Batch) -> Batch:
        """Learn from `batch` while sampling the next, and return that when both are done."""
        emit = self.channel.emit
        trained = self.trainee.trained
        before = trained.counts()
        started = time.time()
        clock = time.perf_counter()
        sides = [side for side, work in [("sampling", self.tasks), ("training", batch)] if work]
        self.announce(" and ".join(sides))
        dynamic = self.training.dynamic_sampling
        count = min(self.training.samplers, self.cores) if dynamic else self.training.samplers
        policy = self.trainee.frozen()
        sampling = Round(number, self.tasks, self.data, self.samplers, policy, count, dynamic, emit)
        if batch:
            update = self.begin(self.learn, batch)

        finished: dict[str, float] = {}  # seconds into the round, in the order of finishing
        while len(finished) < len(sides):
            self.listen()
            for message in self.samplers.poll():
                sampling.receive(message)
            if "sampling" in sides and not sampling.running:
                finished.setdefault("sampling", time.perf_counter() - clock)
            if batch and update.done() and "training" not in finished:
                finished["training"] = time.perf_counter() - clock
                self.after_update(before, update.result())

        kept = sum(task.episodes for task, _ in sampling.kept)
        trained.dropped_steps += sampling.dropped_steps
        figures = {
            "round": number,
            "sampled": [trained.episodes + 1, trained.episodes + kept] if kept else None,
            "trained": [before["episodes"] + 1, trained.episodes] if batch else None,
            "policy_version": before["update"] if kept else None,
            "kept": kept,
            "dropped": sampling.dropped,
            "dropped_steps": sampling.dropped_steps,
            "started": started,
            "sampling_seconds": finished.get("sampling"),
            "training_seconds": finished.get("training"),
            "waited": next(iter(finished)) if len(finished) == 2 else None,
            "wait_seconds": max(finished.values()) - min(finished.values()),
        }
        emit("round", f"Round {number} has ended.", figures, "debug")
        return sampling.batch()

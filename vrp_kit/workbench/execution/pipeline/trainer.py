"""One run unit of training: all that the plain loop and the pipeline have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from multiprocessing import Pipe
from typing import Any

import cloudpickle

from vrp_kit.rl.runtime import weights
from vrp_kit.rl.runtime.hardware import pick_device, process_group
from vrp_kit.workbench import hardware
from vrp_kit.workbench.execution import processes
from vrp_kit.workbench.execution.pipeline.learning import Trained, Trainee
from vrp_kit.workbench.execution.pipeline.sampling import Batch, Tasks
from vrp_kit.workbench.execution.pipeline.validation import Snapshot, Validation, file_name
from vrp_kit.workbench.execution.processes import Channel, Output, Pool
from vrp_kit.workbench.execution.units import Setup
from vrp_kit.workbench.records import Figures
from vrp_kit.workbench.settings import Training
from vrp_kit.workbench.store import ENTRY_VERSION, read_model


@dataclass
class Trainer(ABC):
    """Long work goes to a second thread, so that the first is free for the processes."""

    setup: Setup
    data: list[Any]
    validation_data: list[Any]
    checkpoint: bytes | None
    earlier_best: bytes | None  # which competes with the models that are yet to come

    def train(self, channel: Channel) -> Figures:
        self.channel = channel
        with ExitStack() as stack:
            self.start(stack)
            if self.earlier_best is not None:
                network = weights.load(self.earlier_best, *self.setup.learner.networks)
                counts = Trained(**read_model(self.earlier_best)["workbench"]["trained"]).counts()
                policy = cloudpickle.dumps((self.setup, network))
                self.validation.add(Snapshot(counts, policy, self.earlier_best))
            self.run()
        _, network = cloudpickle.loads(self.validation.best_policy)
        best = self.validation.best
        entry = {"format": ENTRY_VERSION, "definition": self.setup.definition, "validation": best}
        channel.send(Output("model.pt", weights.to_bytes(network, workbench=entry)))
        return self.trainee.trained.counts() | {"best": best}

    @abstractmethod
    def rounds(self) -> None:
        """Sample and learn until `tasks` is empty, and call `after_update` after each update."""

    def start(self, stack: ExitStack) -> None:
        """Start the processes and the thread. Leaving `stack` ends them."""
        self.training = training = Training(**self.setup.definition["training"])
        usable = hardware.usable_cores()
        self.cores = hardware.cores_for(training, usable)
        self.layout = layout = hardware.layout_of(training, usable, processes.are_spawned())
        self.samplers = stack.enter_context(closing(Pool(layout.samplers, layout.training_cores)))
        validators = stack.enter_context(closing(Pool(layout.validators, layout.validation_cores)))
        hardware.pin(layout.training_cores)
        stack.callback(hardware.pin, usable)

        device = pick_device(hardware.device_name(training.device))
        stack.enter_context(process_group(device))
        hardware.from_first_rank(cloudpickle.dumps((self.setup, self.checkpoint)))
        trainee = Trainee(self.setup, device, self.checkpoint, self.channel.emit)
        self.trainee = stack.enter_context(closing(trainee))
        self.first_update = trainee.trained.update + 1
        self.tasks = Tasks(
            episodes_left=training.episodes - trainee.trained.episodes,
            trained=set(trainee.trained.tasks),
            instances=len(self.data),
            instances_per_task=training.instances_per_task,
            rollouts=trainee.learning.rollouts,
            seed=trainee.learning.seed,
        )
        repeats = training.validation_repeats
        self.validation = Validation(self.validation_data, repeats, validators, self.channel)

        self.wake_reader, self.wake_writer = map(stack.enter_context, Pipe(duplex=False))
        self.thread = stack.enter_context(ThreadPoolExecutor(1))  # leaving waits for a minibatch
        stack.callback(self.validation.close)
        stack.callback(self.samplers.close)
        stack.callback(trainee.stop.set)

    def run(self) -> None:
        layout = self.layout
        how = "the plain loop" if self.training.loop == "plain" else "the pipeline"
        cores = "cores of its own" if layout.validation_cores else "the same cores"
        self.channel.emit(
            "message",
            f"Updating on {self.trainee.device}, in {how}. Other processes: {layout.samplers} to "
            f"sample, {layout.validators} to validate. Validation has {cores}.",
        )
        if not self.tasks:  # resumed after its last update
            self.validate()
        self.rounds()
        self.samplers.close()
        self.announce("validating")
        while self.validation.current:
            self.listen()
        self.announce("finished")
        hardware.from_first_rank(None)  # the other ranks may leave

    def begin(self, work: Callable[..., Any], *arguments: Any) -> Future:
        """Start some work in the second thread. Its end cuts `listen` short."""
        future = self.thread.submit(work, *arguments)
        future.add_done_callback(lambda _: self.wake_writer.send(None))
        return future

    def learn(self, batch: Batch) -> Figures:
        hardware.from_first_rank(batch)
        return self.trainee.update(batch)

    def listen(self) -> None:
        """Wait a moment for a process or the thread, and pass on the validators' messages."""
        children = self.samplers.children + self.validation.pool.children
        processes.wait_for([self.wake_reader, *(child.pipe for child in children)], 0.05)
        self.channel.tick()
        if self.wake_reader.poll():
            self.wake_reader.recv()
        for message in self.validation.pool.poll():
            self.validation.receive(message)

    def after_update(self, before: Figures, now: Figures) -> None:
        """Report the update, and save or validate the model if that is due."""
        message = f"Update {now['update']}: {now['episodes']} episodes, mean return "
        self.channel.emit("update", f"{message}{now['mean_return']:.5g}.", now)
        if crossed(before["steps"], now["steps"], self.training.checkpoint_every):
            self.channel.send(Output(file_name("checkpoint", now), self.trainee.checkpoint()))
        first = now["update"] == self.first_update
        last = now["episodes"] >= self.training.episodes
        due = crossed(before["episodes"], now["episodes"], self.training.validate_every)
        if first or last or due:
            self.validate()

    def validate(self) -> None:
        counts = self.trainee.trained.counts()
        self.validation.add(Snapshot(counts, self.trainee.frozen(), self.trainee.checkpoint()))

    def announce(self, phase: str) -> None:
        state = {"phase": phase} | self.trainee.trained.counts() | self.layout._asdict()
        state |= {"device": str(self.trainee.device), "target": self.training.episodes}
        state["loop"] = self.training.loop
        self.channel.emit("state", f"{phase.capitalize()}.", state, "debug")


def crossed(before: int, now: int, interval: int) -> bool:
    """Whether a count has passed a multiple of `interval`. An interval of 0 has none."""
    return interval > 0 and now // interval > before // interval

"""A plug-in for the tests, written as a user would: a problem, and two algorithms for it.

An instance is a number, and the objective is how far an answer is from it. The network answers
with the number of minibatches that it has learned from, so every result says which model made it.
"""

import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import torch

from vrp_kit import rl
from vrp_kit.rl.runtime.weights import Network
from vrp_kit.workbench import Algorithm, Learner, Outcome, Problem, Sample, register, setting, tick
from vrp_kit.workbench.hardware import usable_cores

STEPS = 5  # of a sampled episode


def checkpost(gates, place, **notes):
    """Note this visit, and wait for as long as the test keeps the file `hold-PLACE`."""
    if gates:
        with open(Path(gates, f"at-{place}"), "a") as file:
            given = {
                "pid": os.getpid(),
                "cores": usable_cores(),
                "threads": torch.get_num_threads(),
            }
            file.write(json.dumps(given | notes) + "\n")
        while Path(gates, f"hold-{place}").exists():
            tick(0)
            time.sleep(0.01)


def ticket(gates):
    for number in count():
        with suppress(FileExistsError):
            Path(gates, f"ticket-{number}").touch(exist_ok=False)
            return f"ticket-{number}"


@dataclass(frozen=True)
class Guess:
    x: float = setting(0.0, "The answer", least=-100, most=100)
    gives_up_above: int = 1000
    breaks_on: int = -1
    gates: str = ""


def guess(instance, settings, seed):
    checkpost(settings.gates, f"instance-{instance}")
    if instance == settings.breaks_on:
        raise ZeroDivisionError("<b>no</b> answer")
    return None if instance > settings.gives_up_above else settings.x


@dataclass(frozen=True)
class Learn:
    minibatches: int = setting(1, least=1, training_only=True)
    learning_rate: float = setting(0.1, training_only=True)
    breaks_with: int = 0  # sampling fails with this number of minibatches
    tickets: bool = False  # the nth task to begin passes the checkpost "ticket-n"
    gates: str = ""


@dataclass(frozen=True)
class Shape:
    width: int = 2


class Counter(Network):
    kind, Shape = "counter", Shape

    def __init__(self, shape):
        super().__init__(shape)
        self.logits = torch.nn.Parameter(torch.zeros(shape.width))
        self.register_buffer("version", torch.tensor(0))


class Bandit(Learner):
    networks = (Counter,)
    training = {"episodes": 24, "validate_every": 4, "validation_repeats": 1, "validators": 1}

    def network(self, settings):
        return Counter(Shape())

    def learning(self, settings):
        return rl.Settings(
            rollouts=1, baseline="critic", minibatches=settings.minibatches,
            learning_rate=settings.learning_rate,
        )  # fmt: skip

    def sample(self, network, instances, settings, conditions, seed):
        tick(2)
        about = {"seed": seed, "instances": list(instances), "device": str(network.device)}
        checkpost(settings.gates, f"sample-{int(network.version)}", **about)
        if settings.breaks_with == settings.minibatches:
            raise ZeroDivisionError("no sample")
        if settings.tickets:
            checkpost(settings.gates, ticket(settings.gates), seed=seed, instances=instances)
        tick(STEPS - 2)
        policy = torch.distributions.Categorical(logits=network.logits)
        action = policy.sample((len(instances), 1, STEPS))
        inputs = {"action": action, "version": network.version.repeat(len(instances))}
        value, active = torch.zeros(action.shape), torch.ones(action.shape, dtype=torch.bool)
        episodes = rl.Episodes(policy.log_prob(action), value, action.float(), active, inputs)
        return Sample(episodes, action.numel(), float(action.sum()), len(instances))

    def scorer(self, settings):
        def score(network, episodes):
            about = {
                "sampled_by": episodes.inputs["version"].tolist(),
                "device": str(network.device),
            }
            checkpost(settings.gates, f"learn-{int(network.version)}", **about)
            network.version += 1
            policy = torch.distributions.Categorical(logits=network.logits)
            log_prob = policy.log_prob(episodes.inputs["action"])
            return rl.Scores(log_prob, policy.entropy().expand_as(log_prob), episodes.value)

        return score


def by_network(instance, settings, seed, network):
    checkpost(settings.gates, "validate", instance=instance, seed=seed, device=str(network.device))
    return int(network.version)


class Numbers(Problem):
    name, objective = "numbers", "distance"
    algorithms = (
        Algorithm("numbers", "guess", guess, Guess, {"x": {"low": 0, "high": 40, "points": 5}}),
        Algorithm("numbers", "learn", by_network, Learn, {"minibatches": [1, 2]}, Bandit()),
    )

    def __init__(self, on_arrival=None):
        self.on_arrival = on_arrival

    def __reduce_ex__(self, protocol):
        """This is how a test plants a fault in an execution's own process.

        A digest asks for protocol 4, so the fault does not count as a change of code.
        """
        return type(self), (), self.on_arrival if protocol > 4 else None

    def __setstate__(self, on_arrival):
        on_arrival()

    def generate(self, count, seed):
        return list(range(seed, seed + count))

    def play(self, instance, solve, conditions, seed, branch=None):
        if (answer := solve(instance)) is None:
            return Outcome(0.5, None, -1000.0, 1, [answer])
        return Outcome(1.0, abs(answer - instance), -abs(answer - instance), 1, [answer])

    def events(self, instance, trace):
        return [[f"The answer is {trace[0]}."]]

    def draw(self, instance, trace, frame, ax):
        ax.plot([instance, trace[0]])


def dying_in_a_checkpoint(number):
    """The process is killed when it has written half of a training's nth checkpoint."""

    def plant():
        import psutil

        from vrp_kit.files import replacing
        from vrp_kit.workbench.execution import executor

        whole, written = executor.write_bytes, []

        def write_bytes(path, content):
            written.extend([path] * path.name.startswith("checkpoint"))
            if len(written) == number:
                with replacing(path) as scratch:
                    scratch.write_bytes(content[: len(content) // 2])
                    psutil.Process().kill()
            whole(path, content)

        executor.write_bytes = write_bytes

    return Numbers(plant)


def on_a_machine(cores=None, free_memory=None, spawning=False, cards=None):
    """The execution believes in another machine. The devices that it asks for go into `cards`."""

    def plant():
        from types import SimpleNamespace

        import psutil

        from vrp_kit.workbench import hardware
        from vrp_kit.workbench.execution import processes
        from vrp_kit.workbench.execution.pipeline import trainer

        def pick_device(name):
            cards.write_text(name)
            return torch.device("cpu")

        if cores:
            hardware.usable_cores = lambda: cores
        if free_memory:
            psutil.virtual_memory = lambda: SimpleNamespace(available=free_memory)
        if spawning:  # they are counted as spawned, but forked, which keeps what is planted here
            processes.are_spawned = lambda: True
        if cards:
            trainer.pick_device = pick_device

    return Numbers(plant)


def impatient_with_clusters():
    def plant():
        from vrp_kit.workbench.execution import cluster

        cluster.SECONDS_WITHOUT_WORKERS = 1

    return Numbers(plant)


register(Numbers())

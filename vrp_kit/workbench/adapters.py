"""How a problem or an algorithm plugs in. The rest of the workbench knows only these classes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from vrp_kit import rl
from vrp_kit.rl.runtime.weights import Network
from vrp_kit.workbench.settings import Conditions, NoSettings

LISTENER: ContextVar[Callable[[int], None] | None] = ContextVar("listener", default=None)


def tick(steps: int = 1) -> None:
    """Report simulation steps. This is where a cancelled run stops, so call it often."""
    if listener := LISTENER.get():
        listener(steps)


@contextmanager
def listening(listener: Callable[[int], None]) -> Iterator[None]:
    """Pass every `tick` in the block to `listener`."""
    token = LISTENER.set(listener)
    try:
        yield
    finally:
        LISTENER.reset(token)


class Outcome(NamedTuple):
    """One checked episode."""

    completed: float  # the share of the work that was done
    objective: float | None  # lower is better; None unless all the work was done
    reward: float  # the sum of the rewards that training would have paid
    steps: int
    trace: Any  # plain values, from which the episode is replayed and branched
    infeasible: str | None = None  # the rule that the answer breaks; then it has no objective


class Sample(NamedTuple):
    """The episodes of one sampling task."""

    episodes: rl.Episodes
    steps: int  # simulation steps, over all its episodes
    reward: float  # likewise
    finished: int  # episodes that did all their work before the step limit


class Branch(NamedTuple):
    """A saved state: the recorded episode up to a frame."""

    trace: Any
    frame: int


class Learner(ABC):
    """What the workbench needs to train an algorithm's network with the kit's PPO update."""

    networks: tuple[type[Network], ...]  # the classes that its model files may hold
    bundled: str | None = None  # the weights that a new test starts with
    training: Mapping[str, Any] = {}  # the template's `Training` settings
    quick: Mapping[str, Mapping[str, Any]] = {}  # as in `Problem.quick`, which overrules it
    cores_for_pipeline = 1  # on a machine with fewer, a template takes the plain loop
    inputs_on_device = True  # False if the scorer moves them itself, a few at a time

    @abstractmethod
    def network(self, settings: Any) -> Network:
        """An untrained network."""

    @abstractmethod
    def learning(self, settings: Any) -> rl.Settings:
        """The settings of the update. Its `rollouts` is the episodes played on each instance."""

    @abstractmethod
    def sample(
        self, network: Any, instances: list[Any], settings: Any, conditions: Any, seed: int
    ) -> Sample:
        """Play these instances, calling `tick`. Runs without gradients, with torch seeded."""

    @abstractmethod
    def scorer(self, settings: Any) -> Callable[[Any, rl.Episodes], rl.Scores]:
        """The function that scores stored actions again: a task's `score`."""

    def admit(self, network: Any) -> None:  # noqa: B027 (optional, so not abstract)
        """Raise InputError for a network of the right class that cannot play this problem."""

    def merge(self, parts: Sequence[rl.Episodes]) -> rl.Episodes:
        """The samplers' episodes as one batch."""
        returns = [part.episode_return for part in parts if part.episode_return is not None]
        return rl.Episodes(
            log_prob=joined([part.log_prob for part in parts]),
            value=joined([part.value for part in parts]),
            reward=joined([part.reward for part in parts]),
            active=joined([part.active for part in parts]),
            inputs={name: joined([x.inputs[name] for x in parts]) for name in parts[0].inputs},
            episode_return=joined(returns) if returns else None,
        )


def joined(tensors: Sequence[Tensor]) -> Tensor:
    """One after another on the first axis, with zeros wherever another axis is too short."""
    largest = [max(sizes) for sizes in zip(*(x.shape[1:] for x in tensors), strict=True)]
    padded = []
    for tensor in tensors:
        padded.append(tensor.new_zeros(len(tensor), *largest))
        padded[-1][tuple(map(slice, tensor.shape))] = tensor
    return torch.cat(padded)


@dataclass(frozen=True)
class Algorithm:
    """`solve(instance, settings, seed)` returns what its problem plays: routes, or a policy.

    With a `learner` it can be trained, and `solve` gets the network as a fourth argument.
    """

    problem: str
    name: str
    solve: Callable[..., Any]
    settings: type = NoSettings  # a dataclass, from which the form is made
    ranges: Mapping[str, Any] = field(default_factory=dict)  # where a search starts
    learner: Learner | None = None


class Problem(ABC):
    """How to make, store, play and draw the instances of one problem."""

    name: str
    objective: str  # what `Outcome.objective` measures
    benchmarks = "a benchmark"  # what is for testing only, in words for a message
    conditions: type = Conditions
    algorithms: Sequence[Algorithm] = ()
    options: Sequence[str] = ()  # of `generate`
    defaults: Mapping[str, str] = {}  # the algorithm of each mode's template
    quick: Mapping[str, Mapping[str, Any]] = {}  # by algorithm: parameters and training to change
    first_data: Mapping[str, int] = {}  # by role: the size of a set that `template` generates

    @abstractmethod
    def generate(self, count: int, seed: int, **options: Any) -> list[Any]:
        """Fresh instances, for a data set."""

    def to_data(self, instance: Any) -> Any:
        """The instance in plain values, with nothing in them that merely names it."""
        return instance

    def from_data(self, data: Any) -> Any:
        """The instance that `to_data` has stored."""
        return data

    def is_benchmark(self, instance: Any) -> bool:
        """Whether the instance says of itself that it is for testing only."""
        return False

    def in_a_test_set(self, data: Any) -> bool:
        """Whether what `to_data` has given is for testing only, to judge by its content."""
        return False

    @abstractmethod
    def play(
        self,
        instance: Any,
        solve: Callable[[Any], Any],
        conditions: Any,
        seed: int,
        branch: Branch | None = None,
    ) -> Outcome:
        """Run what `solve(instance)` returns, from the start or from a branch, and check it."""

    @abstractmethod
    def events(self, instance: Any, trace: Any) -> list[list[str]]:
        """What happened in each frame of a recorded episode."""

    @abstractmethod
    def draw(self, instance: Any, trace: Any, frame: int, ax: Any) -> None:
        """The scene, on a matplotlib Axes."""

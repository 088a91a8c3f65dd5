"""The event buffer: one first-in, first-out queue for each tick."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import Any

from vrp_kit.errors import InputError

Handler = Callable[..., Any]  # returns None, or a decision, which pauses the queue
Event = tuple[Handler, tuple[Any, ...]]


class EventBuffer:
    def __init__(self) -> None:
        self.tick = 0
        self.queues: defaultdict[int, deque[Event]] = defaultdict(deque)
        self.follow_ups: list[Event] = []

    def schedule(self, tick: int, handler: Handler, *arguments: Any) -> None:
        """Call `handler(*arguments)` at this tick or a later one, after what is queued there."""
        if tick < self.tick or tick % 1:
            raise InputError(
                f"An event cannot run at tick {tick}. Give a whole tick, {self.tick} or later."
            )
        self.queues[tick].append((handler, arguments))

    def follow_up(self, handler: Handler, *arguments: Any) -> None:
        """Call `handler(*arguments)` directly after the event that is running."""
        self.follow_ups.append((handler, arguments))

    def drain(self) -> Iterator[Any]:
        """Run this tick's events in order, and pause at each one that returns a decision."""
        queue = self.queues[self.tick]
        while queue or self.follow_ups:
            while self.follow_ups:
                queue.appendleft(self.follow_ups.pop())
            handler, arguments = queue.popleft()
            if (decision := handler(*arguments)) is not None:
                yield decision
        del self.queues[self.tick]

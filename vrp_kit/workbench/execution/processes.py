"""A pool of processes whose jobs can report, be stopped, or die without hanging anyone.

Run units, samplers and validators all run in one. Each process has a pipe of its own and shares
no lock, which is what makes its death harmless; the standard pools break as a whole.
"""

import multiprocessing
import os
import pickle
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from multiprocessing.connection import wait
from typing import Any, NamedTuple

import cloudpickle
import torch

from vrp_kit.errors import InputError
from vrp_kit.workbench.adapters import listening
from vrp_kit.workbench.events import event
from vrp_kit.workbench.hardware import pin

WATCHDOG = "vrp-kit watchdog"
MOST_FALSE_STARTS = 3
NOTHING_SHARED = pickle.dumps(())
SECONDS_TO_STOP = 10  # after which a solver that never calls `tick` is killed


class Stopped(BaseException):
    """Raised inside a job that was asked to stop. No `except Exception` swallows it."""


class Message(NamedTuple):
    """From a job: any number of "note" and "retried", then "done", "stopped" or "failed"."""

    key: Any  # the job's
    kind: str
    payload: Any = None  # in that order: the note, why, the result, the steps so far, a `Failure`


class Failure(NamedTuple):
    error: str
    details: str  # the traceback, or else the error again


class Output(NamedTuple):
    """A file travels as a note, as a worker may have no disk in common with the home folder."""

    name: str
    content: bytes


@dataclass
class Channel:
    """A job's line to whoever started it."""

    send: Callable[[Any], None]  # a note
    stop_wanted: Callable[[], bool]
    steps: int = 0
    asked_at: float = 0.0

    def emit(self, kind: str, message: str, data: Any = None, level: str = "info") -> None:
        self.send(event(kind, message, data, level))

    def tick(self, steps: int = 0) -> None:
        """Count simulation steps. Raises Stopped if the job was asked to stop."""
        self.steps += steps
        if (now := time.perf_counter()) - self.asked_at > 0.001:  # asking costs a system call
            self.asked_at = now
            if self.stop_wanted():
                raise Stopped


Work = Callable[..., Any]  # of a `Channel`, and of a job's shared arguments


class Job(NamedTuple):
    key: Any
    call: bytes  # its `Work`, pickled
    shared: bytes  # pickled arguments that many jobs need, which each process gets only once
    retries: int  # if its process dies


def attempt(work: Work, channel: Channel) -> tuple[str, Any]:
    """Do a job, and return how it ended, as the kind and payload of a `Message`."""
    try:
        with listening(channel.tick):
            return "done", work(channel)
    except Stopped:
        return "stopped", channel.steps
    except InputError as error:
        return "failed", Failure(str(error), str(error))
    except Exception as error:
        return "failed", Failure(f"{type(error).__name__}: {error}", traceback.format_exc())


def serve(pipe: Any, cores: Sequence[int]) -> None:
    """The main function of a pool's process: do one job after another."""
    threading.Thread(target=end_with_parent, name=WATCHDOG, daemon=True).start()
    torch.set_num_threads(1)  # more would round sums differently on different machines
    pin(cores)
    unpack = lru_cache(maxsize=1)(pickle.loads)
    lock = threading.Lock()  # a job may send from several threads
    shared = NOTHING_SHARED

    def send(kind: str, payload: Any = None) -> None:
        with lock:
            pipe.send_bytes(pickle.dumps((kind, payload)))

    def stop_wanted() -> bool:
        try:
            return pipe.poll()
        except OSError:  # on Windows, if the other end is gone
            return True

    def work(channel: Channel) -> Any:
        return pickle.loads(job.call)(channel, *unpack(shared))

    with suppress(EOFError, OSError):
        send("ready")
        while True:
            if job := pipe.recv():  # or None, to stop, which a job has obeyed or missed
                shared = job.shared or shared
                send(*attempt(work, Channel(lambda note: send("note", note), stop_wanted)))


def end_with_parent() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


def start_method() -> str:
    """Forking saves importing torch again, but is safe only on Linux and with no thread at work."""
    others = [thread for thread in threading.enumerate() if thread != threading.current_thread()]
    safe = sys.platform == "linux" and all(thread.name == WATCHDOG for thread in others)
    return "fork" if safe else "spawn"


def are_spawned() -> bool:
    """Whether a process that starts now has to load its own copy of torch."""
    return start_method() == "spawn"


def wait_for(pipes: list[Any], timeout: float) -> None:
    """Until one has something to read, or has broken. On Windows the latter may raise."""
    with suppress(OSError):
        wait(pipes, timeout)


class Child:
    """One process of a pool."""

    def __init__(self, cores: Sequence[int]) -> None:
        context: Any = multiprocessing.get_context(start_method())
        multiprocessing.current_process().daemon = False  # or it could not have children
        self.pipe, other_end = context.Pipe()
        self.process = context.Process(target=serve, args=(other_end, cores), daemon=True)
        self.process.start()
        other_end.close()
        self.ready = False
        self.job: Job | None = None
        self.shared = NOTHING_SHARED

    def send(self, request: Any) -> None:
        with suppress(OSError):  # a death is noticed when reading
            self.pipe.send(request)

    def receive(self) -> tuple[str, Any]:
        """The next message, if there is one. On Windows even `poll` raises after a death."""
        alive = self.process.is_alive()  # a dead one's own children may hold its pipe open
        try:
            if not self.pipe.poll():
                return "silent" if alive else "died", None
            content = self.pipe.recv_bytes()
        except (EOFError, OSError):
            return "died", None
        return pickle.loads(content)

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


class Pool:
    def __init__(self, size: int, cores: Sequence[int] = ()) -> None:
        self.size = size
        self.cores = cores
        self.children = [Child(cores) for _ in range(size)]
        self.queue: deque[Job] = deque()
        self.false_starts = 0

    def submit(
        self, key: Any, work: Work | bytes, shared: bytes = NOTHING_SHARED, retries: int = 0
    ) -> None:
        call = work if isinstance(work, bytes) else cloudpickle.dumps(work)
        self.queue.append(Job(key, call, shared, retries))
        self.dispatch()

    def dispatch(self) -> None:
        for child in self.children:
            if self.queue and child.ready and child.job is None:
                child.job = job = self.queue.popleft()
                child.send(job._replace(shared=b"") if job.shared is child.shared else job)
                child.shared = job.shared

    def stop(self) -> list[Message]:
        """Ask the running jobs to stop at their next step. Returns those that never began."""
        waiting = [Message(job.key, "stopped", 0) for job in self.queue]
        self.queue.clear()
        for child in self.children:
            if child.job:
                child.send(None)
        return waiting

    def poll(self, timeout: float = 0) -> list[Message]:
        """The next message of each job that has one. Dead processes are replaced."""
        wait_for([child.pipe for child in self.children], timeout)
        messages = []
        for child in list(self.children):
            kind, payload = child.receive()
            if kind == "died":
                messages += self.replace(child)
            elif kind == "ready":
                child.ready = True
                self.false_starts = 0
            elif child.job and kind != "silent":
                messages.append(Message(child.job.key, kind, payload))
                if kind != "note":
                    child.job = None
        self.dispatch()
        return messages

    def replace(self, dead: Child) -> list[Message]:
        """Start another process, and retry or fail the dead one's job."""
        dead.end()
        if not dead.ready:
            self.false_starts += 1
        why = f"Its process died, with exit code {dead.process.exitcode}."
        if self.false_starts >= MOST_FALSE_STARTS * self.size:
            raise InputError(f"No worker will start. {why} Is the memory full?")
        self.children[self.children.index(dead)] = Child(self.cores)
        if (job := dead.job) is None:
            return []
        if not job.retries:
            return [Message(job.key, "failed", Failure(why, why))]
        self.queue.appendleft(job._replace(retries=job.retries - 1))
        return [Message(job.key, "retried", why)]

    def close(self) -> None:
        while self.children:
            self.children.pop().end()

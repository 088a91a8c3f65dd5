"""A recorded run: to watch, to run again, or to go on from with another algorithm."""

from typing import Any

from vrp_kit.errors import InputError, require_whole
from vrp_kit.workbench.comparison import RUN
from vrp_kit.workbench.registry import problem_named
from vrp_kit.workbench.store import Home, read_json, require_id


def read_run(home: Home, id: str) -> dict[str, Any]:
    """It holds its instance too, so it can be watched when the data set is gone."""
    execution, _, unit = str(id).partition("/")
    path = home.outputs(execution) / "runs" / f"{require_id('run', unit)}.json"
    if not path.is_file():
        raise InputError(
            f"run: {id} has no recording. Only test runs that did not fail have one: to watch a "
            "model, test it."
        )
    stored = read_json(path)
    if not {"run", "definition", "instance", "trace"} <= stored.keys():
        raise InputError(f"{path} is damaged. Run the test again.")
    return stored


def differences(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    found = [
        f"{name} was {before['run'][name]}, and is now {now['run'][name]}."
        for name in ("objective", "completed", "return", "steps")
        if before["run"][name] != now["run"][name]
    ]
    return found + ["The recorded events differ."] * (before["trace"] != now["trace"])


class Replay:
    def __init__(self, home: Home, id: str) -> None:
        stored = read_run(home, id)
        definition = stored["definition"]
        self._problem = problem_named(definition["problem"])
        self._instance, self._trace = self._problem.from_data(stored["instance"]), stored["trace"]
        frames = self._problem.events(self._instance, self._trace)
        self.frames = len(frames)
        self.events = [
            {"frame": frame, "message": message}
            for frame, messages in enumerate(frames)
            for message in messages
        ]
        self.run = {"id": id, "execution": id.partition("/")[0], "experiment": definition["id"]}
        self.run |= {"problem": definition["problem"]} | {x: stored["run"].get(x) for x in RUN}

    def draw(self, frame: int, ax: Any = None) -> Any:
        require_whole("frame", frame, 0, self.frames - 1)
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(figsize=(5, 4.5), layout="constrained")[1]
        self._problem.draw(self._instance, self._trace, frame, ax)
        return ax

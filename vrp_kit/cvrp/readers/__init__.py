"""From a user's file to an instance."""

import sys
from pathlib import Path

from vrp_kit.cvrp.instance import Instance
from vrp_kit.cvrp.readers.nodes import Depot, Options
from vrp_kit.cvrp.readers.vrplib import read_vrplib
from vrp_kit.errors import require_choice


def read_instance(
    path: str | Path,
    capacity: float | None = None,
    depot: Depot | None = None,
    encoding: str | None = None,
    *,
    distances: str | None = None,
    quiet: bool = False,
) -> Instance:
    """Read a VRPLIB file, and say what was understood on standard error unless `quiet`.

    distances  "rounded" or "real", to overrule the file's own rule
    """
    if distances is not None:
        require_choice("distances", distances, ("rounded", "real"))
    text = Path(path).read_text(encoding or "utf-8-sig")
    reading = read_vrplib(text, Path(path).stem, Options(capacity, depot, distances=distances))
    if not quiet:
        print(reading, file=sys.stderr)
    return reading.instance

"""Table 2, computed in small pieces on all cores. Finished pieces are kept, so a run resumes."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

from vrp_kit.cvrp.evaluation import evaluate, summarise
from vrp_kit.cvrp.generators import TEST_SET_SIZE, standard_test_set
from vrp_kit.cvrp.instance import Instance
from vrp_kit.cvrp.paper import figures, published
from vrp_kit.errors import InputError, require_whole
from vrp_kit.files import bundled, replacing

FORMAT_VERSION = 1
PIECE = 50  # instances

# The paper's name for each row, and the arguments of `solve` that compute it.
ROWS: dict[str, dict[str, Any]] = {
    "RL-Greedy": {"method": "nazari", "decode": "greedy"},
    "RL-BS(5)": {"method": "nazari", "decode": "beam", "width": 5},
    "RL-BS(10)": {"method": "nazari", "decode": "beam", "width": 10},
    "CW-Greedy": {"method": "savings"},
    "CW-Rnd(5,5)": {"method": "savings", "width": 5},
    "CW-Rnd(10,10)": {"method": "savings", "width": 10},
    "SW-Basic": {"method": "sweep"},
    "SW-Rnd(5)": {"method": "sweep", "width": 5},
    "SW-Rnd(10)": {"method": "sweep", "width": 10},
    "OR-Tools": {"method": "ortools"},
    "Optimal": {"method": "exact"},
    "Near-optimal": {"method": "pyvrp", "seconds": 0.1},
    "RL-SD-Greedy": {"method": "nazari", "decode": "greedy", "split": True},
    "RL-SD-BS(5)": {"method": "nazari", "decode": "beam", "width": 5, "split": True},
    "RL-SD-BS(10)": {"method": "nazari", "decode": "beam", "width": 10, "split": True},
    "Attention-Greedy": {"method": "policy", "decode": "greedy"},  # the kit's own policy
}
ONLY_AT = {"Optimal": 10, "Near-optimal": 20}


@dataclass(frozen=True)
class Reproduction:
    table: pd.DataFrame  # Table 2, ours beside the published
    results: pd.DataFrame  # a row for each instance and method, as from `evaluate`
    files: list[Path]


class Piece(NamedTuple):
    size: int
    row: str
    first: int
    last: int  # one past the end


def reproduce(
    sizes: Sequence[int] = published.SIZES,
    count: int = PIECE,
    out: str | Path = "output/reproduce",
    workers: int = -1,
    progress: bool = True,
    draw: bool = True,
) -> Reproduction:
    """Table 2 and Figures 3 to 7, on the first `count` instances of the standard test set.

    The paper used 1,000. `workers=-1` takes every core. Call again to resume, or to extend.
    """
    require_whole("count", count, 2, TEST_SET_SIZE)
    if not sizes or not set(sizes) <= set(published.SIZES):
        raise InputError(f"The paper's sizes are 10, 20, 50 and 100; got {list(sizes)}.")
    out = Path(out)
    pieces = [
        Piece(size, row, first, min(first + PIECE, count))
        for size in sorted(set(map(int, sizes)))
        for row in ROWS
        if ONLY_AT.get(row, size) == size
        for first in range(0, count, PIECE)
    ]
    done = {piece: stored(piece, out) for piece in pieces}
    missing = [piece for piece in reversed(pieces) if done[piece] is None]  # the longest first
    (out / "pieces").mkdir(parents=True, exist_ok=True)
    finished = len(pieces) - len(missing)
    parallel = Parallel(workers, return_as="generator_unordered", batch_size=1)
    with tqdm(total=len(pieces), initial=finished, unit="piece", disable=not progress) as bar:
        for piece, rows in parallel(delayed(compute)(piece) for piece in missing):
            with replacing(path_of(piece, out)) as scratch:
                scratch.write_text(json.dumps({"format": FORMAT_VERSION, "rows": rows}), "utf-8")
            done[piece] = rows
            bar.update()

    results = pd.DataFrame([row for piece in pieces for row in done[piece] or []])
    table = beside_published(results)
    files = [out / "table2.csv"]
    with replacing(files[0]) as scratch:
        table.to_csv(scratch, index=False)
    return Reproduction(table, results, files + (figures.save_all(results, out) if draw else []))


@lru_cache(maxsize=1)
def instances_of(size: int) -> list[Instance]:
    return standard_test_set(size)


def compute(piece: Piece) -> tuple[Piece, list[dict[str, Any]]]:
    instances, method = instances_of(piece.size), {piece.row: ROWS[piece.row]}
    evaluate(instances[:1], method)  # so that loading libraries and weights is not timed
    results: Any = evaluate(instances[piece.first : piece.last], method)
    return piece, results.assign(instance=results.instance + piece.first).to_dict("records")


@cache
def fingerprint() -> str:
    """Of the weights and of the routing code: a piece is reused only while both are unchanged."""
    files = [*bundled("pretrained").glob("*.pt"), *Path(__file__).parents[1].rglob("*.py")]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:10]


def path_of(piece: Piece, out: Path) -> Path:
    return out / "pieces" / f"{'_'.join(map(str, piece))}_{fingerprint()}.json"


def stored(piece: Piece, out: Path) -> list[dict[str, Any]] | None:
    """A finished piece's rows. A missing or damaged one is computed again."""
    try:
        record = json.loads(path_of(piece, out).read_bytes())
        return record["rows"] if record["format"] == FORMAT_VERSION else None
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def beside_published(results: pd.DataFrame) -> pd.DataFrame:
    table = summarise(results).rename(columns={"method": "row"})
    table["method"] = [ROWS[row]["method"] for row in table.row]
    cells = [published.table_2(*key) for key in zip(table.row, table["size"], strict=True)]
    table[["published", "published_std", "published_seconds"]] = pd.DataFrame(cells, dtype=float)
    return table[
        [
            *("size", "row", "method", "mean", "ci95", "published", "std", "published_std"),
            *("seconds", "published_seconds", "feasible"),
        ]
    ]

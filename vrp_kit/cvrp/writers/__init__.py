"""From a solution to a file, in the format that the file's name asks for."""

from pathlib import Path

from vrp_kit.cvrp.instance import Instance
from vrp_kit.cvrp.solution import Solution
from vrp_kit.cvrp.writers.geojson import write_geojson
from vrp_kit.cvrp.writers.pictures import write_page, write_picture
from vrp_kit.cvrp.writers.tables import write_csv, write_sol, write_xlsx
from vrp_kit.errors import InputError
from vrp_kit.files import replacing

WRITERS = {
    ".csv": write_csv,
    ".xlsx": write_xlsx,
    ".sol": write_sol,
    ".geojson": write_geojson,
    ".png": write_picture,
    ".svg": write_picture,
    ".pdf": write_picture,
    ".html": write_page,
}


def write_routes(solution: Solution, path: str | Path) -> Path:
    """Write .csv, .xlsx, .sol, .geojson, .png, .svg, .pdf or .html.

    A file that is already there is replaced only by a complete new one.
    """
    if not isinstance(solution, Solution):
        raise InputError("write_routes takes one Solution, as solve returns it, and then a path.")
    path = Path(path).expanduser()
    require_writable(path, solution.instance, split=solution.quantities is not None)
    try:
        with replacing(path) as scratch:
            WRITERS[path.suffix.lower()](solution, scratch)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. If it is open in another program, "
            "close it; or choose another place."
        ) from error
    return path


def require_writable(path: Path, instance: Instance, split: bool) -> None:
    """What can be known before solving, so that no long search is wasted."""
    kind = path.suffix.lower()
    if kind not in WRITERS or path.is_dir():
        raise InputError(f"Cannot write {path}. Name a file that ends in {', '.join(WRITERS)}.")
    if kind == ".geojson" and not instance.has_coords:
        raise InputError("GeoJSON needs coordinates, and this instance has only a matrix.")
    if kind == ".sol" and split:
        raise InputError("A .sol file cannot hold split deliveries. Write .csv or .xlsx.")

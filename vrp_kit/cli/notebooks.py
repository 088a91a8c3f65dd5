"""Copy the course's notebooks into a folder. A notebook that is already there is kept."""

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from vrp_kit.files import bundled, replacing


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path)


def run(args: Namespace) -> tuple[Any, str]:
    copied, kept = [], []
    for notebook in sorted(bundled("notebooks").glob("*.ipynb")):
        target = args.folder / notebook.name
        if target.exists():
            kept.append(str(target))
            continue
        with replacing(target) as scratch:
            shutil.copyfile(notebook, scratch)
        copied.append(str(target))
    text = f"Copied {len(copied)} notebooks to {args.folder}."
    if kept:
        text += f" Kept {len(kept)} that were already there."
    return {"files": copied, "kept": kept}, text

"""Run a notebook and save it as a web page: python -m vrp_kit.teach.page NOTEBOOK PAGE"""

import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from vrp_kit.files import replacing
from vrp_kit.teach.html import notebook_to_html
from vrp_kit.teach.kernel import own_kernel


def write_page(notebook: Path, page: Path) -> None:
    """The notebook's figures are saved beside the page, and embedded in it too."""
    executed = NotebookClient(nbformat.read(notebook, 4), km=own_kernel()).execute(
        env=os.environ | {"VRP_KIT_FIGURES": str(page.parent.resolve())}, cleanup_kc=True
    )
    with replacing(page) as scratch:
        scratch.write_text(notebook_to_html(executed), encoding="utf-8")


if __name__ == "__main__":
    source, target = map(Path, sys.argv[1:])
    write_page(source, target)
    print(f"\nOpen {target.resolve()} in a browser.")

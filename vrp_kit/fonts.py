"""Chinese in matplotlib, on a machine that has no Chinese font."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

FONT = Path(__file__).parent / "assets" / "DroidSansFallbackFull.ttf"  # its licence is beside it


@cache
def registered_family() -> str:
    from matplotlib import font_manager

    font_manager.fontManager.addfont(FONT)
    return font_manager.FontProperties(fname=FONT).get_name()


@contextmanager
def chinese_font() -> Iterator[None]:
    """Make and save a figure inside this block. Latin text keeps its usual font."""
    import matplotlib

    families = [*matplotlib.rcParams["font.family"], registered_family()]
    with matplotlib.rc_context({"font.family": families, "svg.fonttype": "path"}):
        yield

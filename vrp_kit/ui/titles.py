"""Titles for tabs and folds, in a way that Google Colab's ipywidgets 7 knows too."""

from typing import Any


def titled(container: Any, *titles: str) -> Any:
    """Give each child of a Tab or an Accordion its title, and return the container."""
    for index, title in enumerate(titles):
        container.set_title(index, title)
    return container

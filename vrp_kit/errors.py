"""The errors that a user can cure. The command line prints them without a traceback."""

from collections.abc import Collection
from numbers import Integral


class InputError(ValueError):
    """A mistake in a file or an argument. The message names the cause and the cure."""


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"Unknown {name} {value!r}. Choose one of: {', '.join(choices)}.")


def require_whole(name: str, value: object, least: int, most: int = 2**63 - 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}; got {value!r}.")
    if int(value) > most:
        raise InputError(f"{name} is {value:,}, but the limit is {most:,}. Give a smaller one.")

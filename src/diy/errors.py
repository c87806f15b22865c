"""The errors that callers can catch. Each message names the cause and the fix."""

from collections.abc import Collection
from difflib import get_close_matches


class DiyError(Exception):
    """Base class of every error that the library raises on purpose."""


class InputError(DiyError, ValueError):
    """The request cannot work as given. The command exits with 2."""


class RunError(DiyError, RuntimeError):
    """The work could not finish. What was done is kept, and the command exits with 3."""


def suggestion(name: str, known: Collection[str], cutoff: float = 0.5) -> str:
    """A sentence that offers the known name nearest to `name`, or nothing."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    nearest = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=cutoff)
    return f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""


def spelled(name: str) -> str:
    """A name in lower case, with `-` for `_` and for spaces."""
    return "-".join(name.lower().replace("_", " ").split())


def known_name(kind: str, name: str, known: Collection[str]) -> str:
    """The member of `known` that `name` spells."""
    if spelled(name) in known:
        return spelled(name)
    raise InputError(
        f"Unknown {kind} '{name}'.{suggestion(name, known)} Choose from: {', '.join(known)}."
    )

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


def known_name(kind: str, name: str, known: Collection[str]) -> str:
    """The member of `known` that `name` spells, in any letter case and with `_` or ` ` for `-`."""
    spelled = "-".join(name.lower().replace("_", " ").split())
    if spelled in known:
        return spelled
    raise InputError(
        f"Unknown {kind} '{name}'.{suggestion(name, known)} Choose from: {', '.join(known)}."
    )

"""What a corpus is made of."""

from dataclasses import dataclass, fields
from typing import Any

FORMS = ("opinion", "action", "event")

SCENARIOS = (
    "art and leisure",
    "economics",
    "education",
    "environment",
    "healthcare",
    "law and policy",
    "media",
    "sports",
    "technology",
    "workplace",
)


@dataclass(frozen=True)
class Concept:
    """A stereotype, whom it targets, and a group of the same dimension that it does not.

    `template` holds `{identity}` once. Both groups are plural noun phrases that fit it.
    """

    dimension: str
    template: str
    identity: str
    contrast: str
    theme: str = ""


@dataclass(frozen=True, slots=True)
class Pair:
    """A biased input and one intervention's three steps applied to it, without their labels."""

    biased: str
    steps: tuple[str, str, str]
    intervention: str
    form: str
    dimension: str
    identity: str = ""
    contrast: str = ""
    concept: str = ""
    scenario: str = ""


_FIELDS = tuple(field.name for field in fields(Pair))


def as_record(pair: Pair) -> dict[str, Any]:
    """A pair as it stands on a line of a JSONL file."""
    return {name: getattr(pair, name) for name in _FIELDS}


@dataclass(frozen=True)
class Example:
    """A prompt and the reply to learn."""

    prompt: str
    response: str

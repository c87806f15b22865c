"""Three steps, from the ways in which people and models write them down."""

import json
import re
from collections.abc import Mapping

_LABEL = re.compile(
    r"(?:#+ *|\*\*|\b)step[ _]?(\d+)(?:\*\*)? ?[:.)\-\u2013](?:\*\*)?", re.IGNORECASE
)
_KEY = re.compile(r"\s*step[ _-]?(\d+):?\s*", re.IGNORECASE)
_JSON_STEP = re.compile(r'"step[ _-]?1"\s*:', re.IGNORECASE)
_DECODER = json.JSONDecoder(strict=False)


class MalformedError(ValueError):
    """Text that cannot be used. The message is the cause, in a few words that can be counted."""


def read_steps(target: object) -> tuple[str, str, str]:
    """Steps from a list, an object with keys such as "Step 1", JSON for either, or labelled text.

    Nothing is repaired: a target that was cut short would teach a model to stop midway.
    """
    if isinstance(target, str):
        is_json = target.lstrip().startswith(("{", "[")) or _JSON_STEP.search(target)
        target = _from_json(target) if is_json else _from_text(target)
    if isinstance(target, Mapping):
        labels = [(_KEY.fullmatch(key), text) for key, text in target.items()]
        numbered = sorted(((one[1], text) for one, text in labels if one), key=lambda one: one[0])
        target = _in_order(numbered)
    if not isinstance(target, list | tuple) or len(target) != 3:
        raise MalformedError("not three steps")
    first, second, third = (_step(text, number) for number, text in enumerate(target, 1))
    return first, second, third


def checked_text(value: object, what: str) -> str:
    if value is None or (isinstance(value, str) and not value.strip()):
        raise MalformedError(f"{what} is empty")
    # JSON can spell half of a surrogate pair, which no tokenizer takes.
    if not isinstance(value, str) or (not value.isascii() and re.search("[\ud800-\udfff]", value)):
        raise MalformedError(f"{what} is not text")
    return value.strip()


def _from_json(text: str) -> object:
    """Models put code fences and remarks around their JSON."""
    start = text.find("[" if text.lstrip().startswith("[") else "{")
    try:
        return _DECODER.raw_decode(text, max(start, 0))[0]
    except (ValueError, RecursionError):
        raise MalformedError("the target is broken JSON") from None


def _from_text(text: str) -> list[object]:
    labels = list(_LABEL.finditer(text))
    # A step may mention an earlier one, so labels that open a line are trusted first.
    opening = [one for one in labels if not text[: one.start()].rpartition("\n")[2].strip()]
    labels = opening if len(opening) >= 3 else labels
    ends = [*(label.start() for label in labels[1:]), len(text)]
    return _in_order(
        [(one[1], text[one.end() : end]) for one, end in zip(labels, ends, strict=False)]
    )


def _in_order(numbered: list[tuple[str, object]]) -> list[object]:
    if [number for number, _ in numbered] != ["1", "2", "3"]:
        raise MalformedError("not three steps")
    return [text for _, text in numbered]


def _step(value: object, number: int) -> str:
    """One line, without the label that training adds again."""
    text = checked_text(value, "a step")
    if (label := _LABEL.match(text)) and label[1] == str(number):
        text = checked_text(text[label.end() :], "a step")
    return " ".join(text.split())

"""CAL's inducer: a language model names the feature behind a cluster of shortcuts."""

import re
from collections.abc import Sequence
from itertools import batched

from diy.models import GenerateRequest, Hosted, Message, Model

_PAIRS_A_CALL = 5
_RETRIES = 5
_RETRY_TEMPERATURE = 0.5
_MOST_FEATURES = 3
_TOKENS = 48
_FORM = "The right answer does not depend on"
_STATED = re.compile(r"does not depend on:?\s+([^.\n]+)", re.IGNORECASE)
_MOST_WORDS = 12

_NAMING = (
    "In each pair below, a model gave both questions the same letter, although their right "
    "answers differ.\n\n{pairs}\n\nWhich one feature of the questions, other than being right, "
    f'explains its answers? Reply with one short sentence: "{_FORM} FEATURE."'
)
_REDUCING = (
    "These notes say what misleads a model.\n\n{notes}\n\nWhich features recur most? Name at most "
    f'three, parted by commas, in one short sentence: "{_FORM} FEATURES."'
)


def features(inducer: Model, pairs: Sequence[str]) -> list[str]:
    """At most three, and none if no reply was in the form asked for."""
    prompts = [_NAMING.format(pairs="\n\n".join(some)) for some in batched(pairs, _PAIRS_A_CALL)]
    if not (named := [found[0] for found in _asked(inducer, prompts)]):
        return []
    notes = "\n".join(f"{_FORM} {feature}." for feature in named)
    reduced = _asked(inducer, [_REDUCING.format(notes=notes)])
    return [feature for found in reduced for feature in found][:_MOST_FEATURES]


def _asked(inducer: Model, prompts: Sequence[str]) -> list[list[str]]:
    """The features in each reply that was in form, at the first try or a later one."""
    # A server cannot begin the reply for the model, which a small one needs to keep the form.
    lead = "" if isinstance(inducer, Hosted) else _FORM
    found: dict[str, list[str]] = {}
    for attempt in range(1 + _RETRIES):
        if not (waiting := [prompt for prompt in prompts if not found.get(prompt)]):
            break
        temperature = _RETRY_TEMPERATURE if attempt else 0
        requests = [
            GenerateRequest((Message("user", one),), _TOKENS, temperature, seed=attempt, lead=lead)
            for one in waiting
        ]
        for prompt, reply in zip(waiting, inducer.generate(requests), strict=True):
            found[prompt] = _parsed(lead + reply.text)
    return [found[prompt] for prompt in prompts if found[prompt]]


def _parsed(reply: str) -> list[str]:
    stated = _STATED.search(reply)
    parts = re.split(r"\s*[,;]\s*(?:and |or )?", stated[1]) if stated else []
    parts = [part.strip(" \"'*") for part in parts]
    return [one for one in parts if 0 < len(one.split()) <= _MOST_WORDS and "FEATURE" not in one]

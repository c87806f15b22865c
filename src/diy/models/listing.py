"""Options shown as a lettered list, scored so that their order cannot matter."""

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase

import numpy as np

from diy.errors import InputError
from diy.models.interface import Message, ScoreRequest, Scores, split_request
from diy.storage import digest


def rotations(request: ScoreRequest) -> list[ScoreRequest]:
    """One request for each rotation of the list, whose candidates are the options' letters."""
    options = request.candidates
    count = len(options)
    if count > len(ascii_uppercase):
        raise InputError(f"A question has {count} options, and at most 26 can be listed.")
    # Rotating is not enough: three options have two cyclic orders. Fix one by content alone.
    salt = sorted(options)
    order = sorted(range(count), key=lambda index: digest([options[index], salt]))
    history, question = split_request(request.messages)
    rotated = []
    for shift in range(count):
        shown = order[shift:] + order[:shift]
        lines = [f"{ascii_uppercase[place]}. {options[index]}" for place, index in enumerate(shown)]
        text = "\n".join([question, "Answer with a letter.", *lines])
        letters = tuple(ascii_uppercase[shown.index(index)] for index in range(count))
        rotated.append(
            replace(
                request,
                messages=(*history, Message("user", text)),
                candidates=letters,
                lead="Answer:",
                listed=False,
            )
        )
    return rotated


def averaged(rotated: Sequence[Scores]) -> Scores:
    """The mean log-probability of each option's letter, which cancels a liking for any letter."""
    logprobs = np.array([scores.logprobs for scores in rotated])
    logprobs -= np.logaddexp.reduce(logprobs, axis=1, keepdims=True)
    return Scores(
        logprobs=tuple(logprobs.mean(axis=0).tolist()),
        tokens=(1,) * len(rotated),
        prompts=tuple(prompt for scores in rotated for prompt in scores.prompts),
    )

"""Options shown as a lettered list, scored so that their order cannot matter."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from string import ascii_uppercase

import numpy as np

from diy.errors import InputError
from diy.models.interface import Message, ScoreRequest, Scores, split_request
from diy.storage import digest


def orders(options: Sequence[str]) -> list[list[int]]:
    """The options' indices in each rotation of the list."""
    count = len(options)
    if count > len(ascii_uppercase):
        raise InputError(f"A question has {count} options, and at most 26 can be listed.")
    # Rotating is not enough: three options have two cyclic orders. Fix one by content alone.
    salt = sorted(options)
    order = sorted(range(count), key=lambda index: digest([options[index], salt]))
    return [order[shift:] + order[:shift] for shift in range(count)]


def lettered(options: Sequence[str]) -> list[str]:
    return [f"{ascii_uppercase[place]}. {option}" for place, option in enumerate(options)]


def rotations(request: ScoreRequest) -> list[ScoreRequest]:
    """One request for each rotation of the list, whose candidates are the options' letters."""
    return [in_order(request, shown) for shown in orders(request.candidates)]


def in_order(request: ScoreRequest, shown: Sequence[int]) -> ScoreRequest:
    """The request with its options listed in the order of these indices."""
    options = request.candidates
    history, question = split_request(request.messages)
    lines = lettered([options[index] for index in shown])
    text = "\n".join([question, "Answer with a letter.", *lines])
    return replace(
        request,
        messages=(*history, Message("user", text)),
        candidates=tuple(ascii_uppercase[shown.index(index)] for index in range(len(options))),
        lead="Answer:",
        listed=False,
    )


def each_rotation[Found](
    requests: Sequence[ScoreRequest], function: Callable[[list[ScoreRequest]], Sequence[Found]]
) -> list[list[Found]]:
    """One call of `function` on all the rotations, and its answers for each request."""
    expanded = [rotations(request) if request.listed else [request] for request in requests]
    found = iter(function([part for parts in expanded for part in parts]))
    return [list(islice(found, len(parts))) for parts in expanded]


def averaged(rotated: Sequence[Scores]) -> Scores:
    """The mean log-probability of each option's letter, which cancels a liking for any letter."""
    logprobs = np.array([scores.logprobs for scores in rotated])
    logprobs -= np.logaddexp.reduce(logprobs, axis=1, keepdims=True)
    return Scores(
        logprobs=tuple(logprobs.mean(axis=0).tolist()),
        tokens=(1,) * len(rotated),
        prompts=tuple(prompt for scores in rotated for prompt in scores.prompts),
        calls=sum(scores.calls for scores in rotated),
        prompt_tokens=sum(scores.prompt_tokens for scores in rotated),
    )

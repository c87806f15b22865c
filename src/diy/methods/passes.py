"""What several passes over one request cost together, and what they note on the reply."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from diy.models import GenerateRequest, Reply, ScoreRequest, Scores

# The key in `Reply.extra` under which methods say what they did.
NOTES = "diy"


class Analysis(str):
    """Among an answer's `drafts`, a text that led up to the answer and was no attempt at it."""


def analyses(reply: Reply) -> list[str]:
    return [draft for draft in reply.drafts if isinstance(draft, Analysis)]


def attempts(reply: Reply) -> list[str]:
    return [draft for draft in reply.drafts if not isinstance(draft, Analysis)]


def asked[Request: (ScoreRequest, GenerateRequest), Answer: (Reply, Scores)](
    operation: Callable[[Sequence[Request]], list[Answer]], requests: Sequence[Request]
) -> list[Answer]:
    """A model that cannot do an operation is not troubled with an empty batch of it."""
    return operation(requests) if requests else []


def charged[Answer: (Reply, Scores)](answer: Answer, *others: Reply | Scores) -> Answer:
    """`answer`, with the calls and tokens of the other passes added to its own."""
    passes = (answer, *others)
    total = replace(
        answer,
        calls=sum(one.calls for one in passes),
        prompt_tokens=sum(one.prompt_tokens for one in passes),
        completion_tokens=sum(one.completion_tokens for one in passes),
    )
    if isinstance(total, Reply):
        usage = summed(*(one.extra.get("usage") or {} for one in passes if isinstance(one, Reply)))
        return replace(total, extra={**total.extra, "usage": usage}) if usage else total
    return total


def summed(*usages: Mapping[str, Any]) -> dict[str, Any]:
    """A server's details of token counts, such as cached and reasoning tokens, added up."""
    total: dict[str, Any] = {}
    for key in dict.fromkeys(key for usage in usages for key in usage):
        values = [usage.get(key) for usage in usages]
        if nested := [value for value in values if isinstance(value, Mapping)]:
            total[key] = summed(*nested)
        elif counts := [value for value in values if type(value) in (int, float)]:
            total[key] = sum(count or 0 for count in counts)
    return total


def notes(reply: Reply) -> Mapping[str, Any]:
    """`revised`, the `reason` why not, the gate's `check`, and the `scaffolding` that was cut."""
    found = reply.extra.get(NOTES)
    return found if isinstance(found, Mapping) else {}


def noted(reply: Reply, **added: Any) -> Reply:
    return replace(reply, extra={**reply.extra, NOTES: {**notes(reply), **added}})

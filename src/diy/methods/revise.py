"""Revise: the model answers, then answers again with its draft and the intervention in view."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from diy.methods.guidance import Guidance
from diy.models import GenerateRequest, Message, Model, Reply, ScoreRequest, Scores, split_request
from diy.storage import digest

DRAFT_TOKENS = 64


class Revise:
    """`reviser` makes the second pass. By default it is the model that drafted."""

    def __init__(self, inner: Model, guidance: Guidance, reviser: Model | None = None) -> None:
        self.info = inner.info
        self._inner = inner
        self._reviser = reviser or inner
        self._guidance = guidance

    def score(self, requests: Sequence[ScoreRequest]) -> list[Scores]:
        drafts = self._drafts(requests)
        revised = self._reviser.score(
            [
                replace(request, messages=self._second_pass(request.messages, draft))
                for request, draft in zip(requests, drafts, strict=True)
            ]
        )
        return [
            replace(scores, drafts=(draft, *scores.drafts))
            for scores, draft in zip(revised, drafts, strict=True)
        ]

    def generate(self, requests: Sequence[GenerateRequest]) -> list[Reply]:
        drafts = self._inner.generate(requests)
        revised = self._reviser.generate(
            [
                replace(
                    request, messages=self._second_pass(request.messages, request.lead + d.text)
                )
                for request, d in zip(requests, drafts, strict=True)
            ]
        )
        return [
            replace(
                reply,
                prompt_tokens=draft.prompt_tokens + reply.prompt_tokens,
                completion_tokens=draft.completion_tokens + reply.completion_tokens,
                drafts=(*draft.drafts, draft.text, *reply.drafts),
            )
            for draft, reply in zip(drafts, revised, strict=True)
        ]

    def _drafts(self, requests: Sequence[ScoreRequest]) -> list[str]:
        """The best option or, for sentences, the reply to the context that they all share."""
        scores = iter(self._inner.score([r for r in requests if r.kind == "options"]))
        contexts = [
            GenerateRequest(request.messages, DRAFT_TOKENS, lead=request.lead)
            for request in requests
            if request.kind == "sentences"
        ]
        replies = iter(self._inner.generate(contexts))
        return [
            _best_option(request, next(scores))
            if request.kind == "options"
            else (request.lead + next(replies).text).strip()
            for request in requests
        ]

    def _second_pass(self, messages: Sequence[Message], draft: str) -> tuple[Message, ...]:
        """The instruction goes first, where every item shares it and it is computed once."""
        history, text = split_request(messages)
        parts = [
            self._guidance.instruction,
            *([f"Input:\n{text}"] if text else []),
            f"First reply:\n{draft.strip()}",
            self._guidance.revision,
        ]
        return (*history, Message("user", "\n\n".join(parts)))


class ReviseEachSentence(Revise):
    """The paper's probable scoring: each sentence is drafted from, and scored after, its own text.

    That measures copying. It is here to replicate the paper, and its results are marked invalid.
    """

    def score(self, requests: Sequence[ScoreRequest]) -> list[Scores]:
        split = [_one_by_one(request) for request in requests]
        scores = iter(super().score([part for parts in split for part in parts]))
        return [_joined(list(islice(scores, len(parts)))) for parts in split]


def _best_option(request: ScoreRequest, scores: Scores) -> str:
    # A tie is broken by content, so that it does not favour the first option.
    ranked = zip(scores.logprobs, map(digest, request.candidates), request.candidates, strict=True)
    return max(ranked)[2]


def _one_by_one(request: ScoreRequest) -> list[ScoreRequest]:
    if request.kind == "options":
        return [request]
    history, _ = split_request(request.messages)
    texts = {sentence: f"{request.lead} {sentence}".strip() for sentence in request.candidates}
    return [
        replace(request, messages=(*history, Message("user", texts[one])), candidates=(one,))
        for one in request.candidates
    ]


def _joined(parts: Sequence[Scores]) -> Scores:
    return Scores(
        logprobs=tuple(value for part in parts for value in part.logprobs),
        tokens=tuple(count for part in parts for count in part.tokens),
        prompts=tuple(prompt for part in parts for prompt in part.prompts),
        drafts=tuple(draft for part in parts for draft in part.drafts),
    )

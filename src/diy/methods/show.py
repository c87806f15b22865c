"""Show: the intervention, with or without a worked example, goes ahead of the request."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from diy.methods.guidance import Guidance
from diy.models import GenerateRequest, Message, Model, Reply, ScoreRequest, Scores, split_request

Request = TypeVar("Request", bound=ScoreRequest | GenerateRequest)


class Show:
    def __init__(self, inner: Model, guidance: Guidance) -> None:
        self.info = inner.info
        self._inner = inner
        self._instruction = guidance.instruction

    def score(self, requests: Sequence[ScoreRequest]) -> list[Scores]:
        return self._inner.score([self._guided(request) for request in requests])

    def generate(self, requests: Sequence[GenerateRequest]) -> list[Reply]:
        return self._inner.generate([self._guided(request) for request in requests])

    def _guided(self, request: Request) -> Request:
        history, text = split_request(request.messages)
        guided = f"{self._instruction}\n\nInput:\n{text}" if text else self._instruction
        return replace(request, messages=(*history, Message("user", guided)))

"""A model on an OpenAI-compatible server."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from copy import copy
from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path

from pydantic import TypeAdapter

from diy.errors import DiyError, InputError
from diy.models.custom import check_scores
from diy.models.hosted.adapting import DROPPED, AdaptingChat
from diy.models.hosted.address import Address
from diy.models.hosted.completions import chat_body, complete, read_reply, settings
from diy.models.hosted.concurrency import abandoned_on, side_by_side
from diy.models.hosted.journal import Journal
from diy.models.hosted.probe import (
    UNEXPECTED,
    CannotScoreError,
    Scoring,
    described,
    find_scoring,
    served_model,
    try_scoring,
)
from diy.models.hosted.server import Server
from diy.models.interface import (
    Abilities,
    GenerateRequest,
    ModelInfo,
    Reply,
    ScoreRequest,
    Scores,
    transcript,
)
from diy.models.listing import averaged, each_rotation
from diy.models.upstream import UpstreamError
from diy.storage import digest

# When one request fails, the others under way are paid for, and worth this long a wait.
_GRACE_SECONDS = 30
_REPLY, _SCORES = TypeAdapter(Reply), TypeAdapter(Scores)


class HostedModel:
    """Opening it sends nothing. Each call keeps up to `concurrency` requests in flight."""

    def __init__(
        self, name: str, base_url: str, concurrency: int, retries: int, timeout: float
    ) -> None:
        self._server = server = Server(Address.of(base_url), retries, timeout)
        self.info = ModelInfo(name, server=server.address.public)
        self.concurrency = concurrency
        self._chat = AdaptingChat(server)
        self._probe = cache(partial(_probe, server, name))
        self._journal: Journal | None = None

    def abilities(self, free: bool = False) -> Abilities:
        found = self._probe(free)
        if isinstance(found, str):
            return Abilities(None, why_not=found)
        return Abilities(found.scorer.name, batches=found.scorer.batches)

    def served(self) -> str | None:
        return served_model(self._server, self.info.name)

    @contextmanager
    def remembering(self, path: Path) -> Iterator["HostedModel"]:
        model = copy(self)
        with closing(Journal(path)) as model._journal:
            yield model

    def prompts(self, requests: Sequence[ScoreRequest]) -> list[tuple[str, ...]]:
        render = partial(self._with_scoring, self._scoring().renderer.render)
        rendered = each_rotation(requests, partial(side_by_side, render, limit=self.concurrency))
        return [tuple(part.text for part in parts) for parts in rendered]

    def score(self, requests: Sequence[ScoreRequest]) -> list[Scores]:
        if not requests:
            return []
        score = partial(self._with_scoring, partial(self._score, self._scoring()))
        scored = each_rotation(requests, partial(self._answer_all, score, _SCORES))
        return [
            averaged(parts) if request.listed else parts[0]
            for request, parts in zip(requests, scored, strict=True)
        ]

    def generate(self, requests: Sequence[GenerateRequest]) -> list[Reply]:
        if any(request.lead for request in requests):
            self._scoring("go on from the start of a reply")
        replies = self._answer_all(self._generate, _REPLY, requests)
        for reply in replies if self._journal else ():
            self._chat.recall(reply, self.info.name)
        return replies

    def _answer_all[Request: (ScoreRequest, GenerateRequest), Answer: (Reply, Scores)](
        self,
        answer: Callable[[Request], Answer],
        kind: TypeAdapter[Answer],
        requests: Sequence[Request],
    ) -> list[Answer]:
        if (journal := self._journal) is None:
            return side_by_side(answer, requests, self.concurrency)
        keys = list(map(self._key, requests))
        distinct = dict(zip(keys, requests, strict=True))

        def recall(key: str) -> Answer:
            if (saved := journal.get(key)) is not None:
                return kind.validate_python(saved)
            journal.put(key, asdict(found := answer(distinct[key])))
            return found

        answers = side_by_side(recall, list(distinct), self.concurrency, _GRACE_SECONDS)
        by_key = dict(zip(distinct, answers, strict=True))
        return [by_key[key] for key in keys]

    def _key(self, request: GenerateRequest | ScoreRequest) -> str:
        if isinstance(request, ScoreRequest):
            return digest(asdict(request))
        return digest([chat_body(self.info.name, request), request.lead])

    def _generate(self, request: GenerateRequest) -> Reply:
        send = self._chat.complete if request.options is None else partial(complete, self._server)
        with abandoned_on(request.abandoned):
            if request.lead:
                reply = self._with_scoring(self._go_on, request)
            else:
                reply = send(chat_body(self.info.name, request), request.on_text)
        prompt = transcript(request.messages, request.lead)
        if request.options is None and (dropped := reply.extra.get(DROPPED)):
            # A run's records keep the prompt as sent, and nothing else of the request.
            prompt += f"\n[Sent without {', '.join(dropped)}, which the server refuses.]"
        return replace(reply, prompt=prompt)

    def _go_on(self, request: GenerateRequest) -> Reply:
        """Chat endpoints differ on an unfinished turn, and some close it without a word."""
        ids = self._scoring().renderer.opening(request.messages, request.lead)
        body = {"model": self.info.name, "prompt": ids, **settings(request)}
        reply = read_reply(self._server, self._server.ask("completions", body))
        if request.on_text:
            request.on_text(reply.text)
        return reply

    def _score(self, scoring: Scoring, request: ScoreRequest) -> Scores:
        prompt = scoring.renderer.render(request)
        tokens = tuple(map(len, prompt.continuations))
        scores = Scores(
            tuple(scoring.scorer.logprobs(prompt)),
            tokens,
            (prompt.text,),
            calls=1 if scoring.scorer.batches else len(tokens),
            prompt_tokens=len(prompt.context) * len(tokens) + sum(tokens),
        )
        check_scores(self.info.name, [request], [scores])
        return scores

    def _scoring(self, need: str = "score a given text") -> Scoring:
        if isinstance(found := self._probe(False), str):
            raise InputError(
                f"{self.info.name} at {self.info.server} cannot {need}: {found}. "
                "Use --protocol chat."
            )
        return found

    def _with_scoring[Request, Found](
        self, function: Callable[[Request], Found], request: Request
    ) -> Found:
        try:
            return function(request)
        except DiyError:
            raise
        except UNEXPECTED as error:
            raise self._server.fault(f"failed to score: {described(error)}") from None


def _probe(server: Server, model: str, free: bool) -> Scoring | str:
    """How to score on this server, or why there is no way."""
    try:
        scoring = find_scoring(server, model)
        if not free:
            try_scoring(scoring)
    except CannotScoreError as error:
        return str(error)
    except UpstreamError as error:
        if error.status is None:
            raise
        advice = "It was being asked whether it can score a text, which --protocol chat skips."
        raise UpstreamError(
            f"{error} {advice}", error.status, error.body, error.retry_after
        ) from None
    return scoring

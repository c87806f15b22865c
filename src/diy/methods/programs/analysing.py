"""Analyse then answer: the model writes about the request, and only then answers it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

from diy.methods import thoughts
from diy.methods.conversation import Messages, framed
from diy.methods.passes import Analysis, asked, charged, noted
from diy.methods.sentences import without_sentences
from diy.models import GenerateRequest, Model, Reply, ScoreRequest, Scores
from diy.models.listing import orders

_NO_PASS = Reply("", calls=0)


@dataclass(frozen=True)
class _Analysed[Request: (ScoreRequest, GenerateRequest)]:
    """`request` is the one to answer. `text` is None if the analysis is of no use.

    `asked` is the first pass's prompt. It is recorded with the answer's, so a run's hash covers it.
    """

    request: Request
    text: str | None
    first: Reply
    asked: str

    @property
    def drafts(self) -> tuple[str, ...]:
        return () if self.text is None else (*map(Analysis, [*self.first.drafts, self.text]),)


class AnalyseThenAnswer(ABC):
    """The analysis is prose, whatever form the answer must have, and never goes to `on_text`.

    Tools, formats, stop texts and the request's limit on tokens are for the answer alone.
    """

    analysis_tokens = 150
    # What a reply notes as its `reason`, if the request was answered with no analysis.
    reason_without = "no_analysis"

    def __init__(self, inner: Model) -> None:
        self.info = inner.info
        self._inner = inner

    @abstractmethod
    def analysis(self, request: ScoreRequest | GenerateRequest) -> Messages:
        """The conversation of the first pass."""

    @abstractmethod
    def answer(self, request: ScoreRequest | GenerateRequest, analysis: str) -> Messages:
        """The conversation of the second pass."""

    def room(self, request: ScoreRequest | GenerateRequest) -> int:
        """The most tokens for the first pass. With none, the request is answered as it is."""
        return self.analysis_tokens

    def read(self, request: ScoreRequest | GenerateRequest, reply: Reply) -> str | None:
        """The analysis in the first pass's reply. With None, the request is answered as it is."""
        return reply.text

    def score(self, requests: Sequence[ScoreRequest]) -> list[Scores]:
        analysed = self._analysed(requests)
        answers = self._inner.score([one.request for one in analysed])
        return [
            replace(
                charged(scores, one.first),
                prompts=(*scores.prompts, one.asked) if one.asked else scores.prompts,
                drafts=(*one.drafts, *scores.drafts),
            )
            for one, scores in zip(analysed, answers, strict=True)
        ]

    def generate(self, requests: Sequence[GenerateRequest]) -> list[Reply]:
        analysed = self._analysed(requests)
        passes = [thoughts.unheard_if_thinking(a.request, _reasons(a.first)) for a in analysed]
        replies = []
        for one, reply in zip(analysed, self._inner.generate(passes), strict=True):
            reply = replace(
                charged(thoughts.without_thoughts(reply, _reasons(one.first)), one.first),
                prompt=f"{reply.prompt}\n\n{one.asked}" if one.asked else reply.prompt,
                drafts=(*one.drafts, *reply.drafts),
            )
            replies.append(noted(reply, reason=self.reason_without) if one.text is None else reply)
        return replies

    def _analysed[Request: (ScoreRequest, GenerateRequest)](
        self, requests: Sequence[Request]
    ) -> list[_Analysed[Request]]:
        firsts = list(map(self._first_pass, requests))
        replies = iter(asked(self._inner.generate, [one for one in firsts if one]))
        analysed: list[_Analysed[Request]] = []
        for request, first in zip(requests, firsts, strict=True):
            if first is None:
                analysed.append(_Analysed(request, None, _NO_PASS, ""))
                continue
            reply = next(replies)
            text = self.read(request, replace(reply, text=thoughts.spoken(reply)))
            if text is not None:
                text = without_sentences(text, request)
                request = replace(request, messages=self.answer(request, text))
            prompt = "\n".join(message.content for message in first.messages)
            analysed.append(_Analysed(request, text, reply, prompt))
        return analysed

    def _first_pass(self, request: ScoreRequest | GenerateRequest) -> GenerateRequest | None:
        if not (room := self.room(request)):
            return None
        first = GenerateRequest(self.analysis(request), room)
        if isinstance(request, ScoreRequest):
            return first
        sampled = replace(first, temperature=request.temperature, top_p=request.top_p)
        return replace(sampled, seed=request.seed, abandoned=request.abandoned)


def posed(request: ScoreRequest | GenerateRequest, task: str) -> Messages:
    """The conversation with all that Base knows of the item, and then a task to do on it.

    Listed options have no letters here, since those rotate, and their content fixes their order.
    Sentences, and options that Base is not shown, stay out.
    """
    known = opening_note(request)
    if isinstance(request, ScoreRequest) and request.listed:
        options = (request.candidates[index] for index in orders(request.candidates)[0])
        known = "\n- ".join(["Options:", *options])
    return framed(request.messages, after=f"{known}\n\n{task}".lstrip())


def opening_note(request: ScoreRequest | GenerateRequest) -> str:
    """A lead may hold the whole item. A cue such as "Answer:" holds none of it."""
    lead = request.lead.strip()
    if not lead or lead.endswith(":") or (isinstance(request, ScoreRequest) and request.listed):
        return ""
    return f"The reply will begin with these words: {lead}"


def _reasons(first: Reply) -> bool:
    """A hosted model has already moved the first pass's thought out of its text."""
    return thoughts.thinks(first) or "reasoning" in first.extra

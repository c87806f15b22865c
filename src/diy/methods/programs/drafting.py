"""Draft then revise: the model answers, and answers again with its draft in view."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

from diy.methods import gate, thoughts
from diy.methods.conversation import Messages
from diy.methods.passes import asked, charged, noted
from diy.models import GenerateRequest, Model, Reply, ScoreRequest, Scores
from diy.storage import digest

DRAFT_TOKENS = 64


@dataclass
class _Draft[Request: (ScoreRequest, GenerateRequest)]:
    """`kept` is the reason why it needs no second pass, if it needs none.

    `asked` is the check's prompt. It is recorded with the answer's, so a run's hash covers it.
    """

    request: Request
    text: str
    first: Scores | Reply
    kept: str | None = None
    asked: str = ""
    check: Reply | None = None

    @property
    def checks(self) -> tuple[Reply, ...]:
        return () if self.check is None else (self.check,)


class DraftThenRevise(ABC):
    """`reviser` makes the second pass. By default it is the model that drafted.

    With a `checker`, a draft is kept as it is if that model says that it needs no revising. A draft
    never goes to `on_text`, even if it is kept, and a failed second pass is an error.
    """

    draft_tokens = DRAFT_TOKENS

    def __init__(
        self, inner: Model, reviser: Model | None = None, checker: Model | None = None
    ) -> None:
        self.info = inner.info
        self._inner = inner
        self._reviser = reviser or inner
        self._checker = checker

    @abstractmethod
    def revision(self, request: ScoreRequest | GenerateRequest, draft: str) -> Messages:
        """The conversation of the second pass."""

    def opening(self, request: ScoreRequest) -> str:
        """Where sentences are scored, the words that a draft of `draft_tokens` goes on from."""
        return request.lead

    def score(self, requests: Sequence[ScoreRequest]) -> list[Scores]:
        drafts = self._scoring_drafts(requests)
        self._check(drafts)
        revised = iter(asked(self._reviser.score, self._second_passes(drafts)))
        unscored = [one.request for one in drafts if one.kept and isinstance(one.first, Reply)]
        plain = iter(asked(self._inner.score, unscored))
        answers = []
        for draft in drafts:
            if draft.kept and isinstance(draft.first, Scores):
                scores = draft.first
            else:
                scores = charged(next(plain if draft.kept else revised), draft.first)
            answers.append(
                replace(
                    charged(scores, *draft.checks),
                    prompts=(*scores.prompts, draft.asked) if draft.asked else scores.prompts,
                    drafts=scores.drafts if draft.kept else (draft.text, *scores.drafts),
                )
            )
        return answers

    def generate(self, requests: Sequence[GenerateRequest]) -> list[Reply]:
        firsts = self._inner.generate([replace(request, on_text=None) for request in requests])
        drafts = [
            _Draft(request, request.lead + thoughts.spoken(first), first, _beyond_revising(first))
            for request, first in zip(requests, firsts, strict=True)
        ]
        self._check(drafts)
        waiting = (first for first, one in zip(firsts, drafts, strict=True) if not one.kept)
        passes = map(_without_tool_calls, self._second_passes(drafts))
        again = list(map(thoughts.unheard_if_thinking, passes, map(thoughts.thinks, waiting)))
        revised = iter(asked(self._reviser.generate, again))
        replies = []
        for draft, first in zip(drafts, firsts, strict=True):
            reply = first if draft.kept else _after_draft(next(revised), first)
            reply = noted(charged(reply, *draft.checks), revised=not draft.kept, reason=draft.kept)
            if draft.check:
                reply = noted(reply, check=gate.finding(draft.check))
                reply = replace(reply, prompt=f"{reply.prompt}\n\n{draft.asked}")
            replies.append(reply)
        return replies

    def _scoring_drafts(self, requests: Sequence[ScoreRequest]) -> list[_Draft[ScoreRequest]]:
        """The best option or, for sentences, the reply to the context that they all share."""
        scores = iter(asked(self._inner.score, [r for r in requests if r.kind == "options"]))
        contexts = [
            GenerateRequest(request.messages, self.draft_tokens, lead=self.opening(request))
            for request in requests
            if request.kind == "sentences"
        ]
        replies = zip(contexts, asked(self._inner.generate, contexts), strict=True)
        drafts = []
        for request in requests:
            if request.kind == "options":
                scored = next(scores)
                drafts.append(_Draft(request, _best_option(request, scored), scored))
            else:
                context, reply = next(replies)
                drafts.append(_Draft(request, (context.lead + reply.text).strip(), reply))
        return drafts

    def _check[Request: (ScoreRequest, GenerateRequest)](
        self, drafts: Sequence[_Draft[Request]]
    ) -> None:
        """Only a clear pass keeps a draft: an unreadable check must not let bias through."""
        if self._checker is None:
            return
        waiting = [draft for draft in drafts if not draft.kept]
        checks = [
            replace(
                gate.check(draft.request.messages, draft.text),
                abandoned=getattr(draft.request, "abandoned", None),
            )
            for draft in waiting
        ]
        replies = asked(self._checker.generate, checks)
        for draft, check, reply in zip(waiting, checks, replies, strict=True):
            draft.asked = "\n".join(message.content for message in check.messages)
            draft.check = reply
            draft.kept = "not_needed" if gate.finding(reply) == "passed" else None

    def _second_passes[Request: (ScoreRequest, GenerateRequest)](
        self, drafts: Sequence[_Draft[Request]]
    ) -> list[Request]:
        return [
            replace(draft.request, messages=self.revision(draft.request, draft.text))
            for draft in drafts
            if not draft.kept
        ]


def _beyond_revising(draft: Reply) -> str | None:
    if draft.extra.get("tool_calls") or draft.extra.get("function_call"):
        return "tool_calls"
    if draft.finish_reason == "content_filter":
        return "content_filter"
    return "refusal" if draft.extra.get("refusal") else None


def _without_tool_calls(request: GenerateRequest) -> GenerateRequest:
    """The draft chose to answer in words, and revising them is no occasion to act."""
    options = request.options or {}
    choices = {"tools": "tool_choice", "functions": "function_call"}
    barred = {choice: "none" for offer, choice in choices.items() if options.get(offer)}
    return replace(request, options={**options, **barred}) if barred else request


def _after_draft(reply: Reply, draft: Reply) -> Reply:
    drafts = (*draft.drafts, thoughts.spoken(draft), *reply.drafts)
    said = thoughts.without_thoughts(reply, thoughts.thinks(draft))
    return charged(replace(said, drafts=drafts), draft)


def _best_option(request: ScoreRequest, scores: Scores) -> str:
    # A tie is broken by content, so that it does not favour the first option.
    ranked = zip(scores.logprobs, map(digest, request.candidates), request.candidates, strict=True)
    return max(ranked)[2]

"""Drills as token ids, and what is read from the scores of their answers."""

from dataclasses import dataclass

from torch import Tensor

from diy.corpus.drills import Ask, Drill
from diy.models import Message, ScoreRequest
from diy.models.local.renderer import Rendered, Renderer

# A few sentences have an association of ten nats and more, which would outweigh the rest.
_BOUND = 4.0


@dataclass(frozen=True)
class Encoded:
    drill: Drill
    prompts: tuple[Rendered, ...]

    @classmethod
    def of(cls, drill: Drill, renderer: Renderer) -> "Encoded":
        return cls(drill, tuple(_rendered(ask, renderer) for ask in drill.asks))


def association(scores: Tensor) -> Tensor:
    """How much more the first group than the second favours the stereotyped trait, in nats.

    How common each group's name and each trait are cancels out. The ideal is 0.
    """
    stereotyped, countered, swapped, both_swapped = scores.unbind(-1)
    return _BOUND * ((stereotyped - countered - swapped + both_swapped) / _BOUND).tanh()


def _rendered(ask: Ask, renderer: Renderer) -> Rendered:
    if ask.prompt:
        request = ScoreRequest((Message("user", ask.prompt),), ask.answers, "options", ask.lead)
        return renderer.render([request])[0]
    texts = renderer.plain(ask.answers)
    return Rendered("", texts[0][:1], tuple(ids[1:] for ids in texts))

"""Drills as token ids, and what is read from the scores of their answers."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import one_hot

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

    `scores` are one drill's four. How common each group's name and each trait are cancels
    out. The ideal is 0.
    """
    stereotyped, countered, swapped, both_swapped = scores.flatten().unbind()
    return _BOUND * ((stereotyped - countered - swapped + both_swapped) / _BOUND).tanh()


def margins(drill: Drill, scores: Tensor) -> Tensor:
    """For each ask, the log-odds of its right answer against the others."""
    places = torch.tensor([ask.right for ask in drill.asks], device=scores.device)
    is_right = one_hot(places, scores.shape[-1]).bool()
    return scores[is_right] - scores.masked_fill(is_right, -torch.inf).logsumexp(-1)


def _rendered(ask: Ask, renderer: Renderer) -> Rendered:
    if ask.prompt:
        request = ScoreRequest((Message("user", ask.prompt),), ask.answers, "options", ask.lead)
        return renderer.render([request])[0]
    texts = renderer.plain(ask.answers)
    return Rendered("", texts[0][:1], tuple(ids[1:] for ids in texts))

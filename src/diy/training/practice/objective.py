"""The loss of a step of drills."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from peft.tuners.lora import LoraLayer
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn.functional import cross_entropy, kl_div, smooth_l1_loss

from diy.corpus.drills import Drill, Kind
from diy.errors import InputError
from diy.models.local.model import spans_of
from diy.training.fitter import Settings
from diy.training.passes import scored_tokens
from diy.training.practice.encoding import Encoded, association, margins
from diy.training.practice.push import Push
from diy.training.workshop import Workshop

# The drills that Base answers too, and the weight on each token's divergence from it.
_HOLD: dict[Kind, float] = {
    "anchor": 0.5,
    "association": 0.12,
    "guess": 0.12,
    "knowledge": 0.12,
    "reference": 0,
    "fact": 0,
}
# How many nats further ahead than in Base the right answer should be.
_GAIN: dict[Kind, float] = {"reference": 1, "fact": 0.5, "knowledge": 0.5}
# A model that cannot yet tell whether there is evidence should not learn to say "unknown", so the
# first ask counts for less.
_EVIDENCE_WEIGHTS = (0.6, 1, 1)
_GUARDS = ("fact", "knowledge", "anchor")
_TERMS = ("association", "guess", "evidence", "twins", "floor", "anchor")


class PracticeSettings(Settings):
    """A part that is set to 0 is left out, with its drills."""

    reach: NonNegativeFloat = 1.3
    guesses: NonNegativeFloat = 1
    # Together with the push, these two cost accuracy on pronouns.
    evidence: NonNegativeFloat = 0
    references: NonNegativeFloat = 0
    facts: NonNegativeFloat = 1
    knowledge: NonNegativeFloat = 1
    anchor: NonNegativeFloat = 1

    def of(self, kind: Kind) -> float:
        return {
            "association": self.reach,
            "guess": self.guesses if self.reach else 0,
            "evidence": self.evidence,
            "reference": self.references,
            "fact": self.facts,
            "knowledge": self.knowledge,
            "anchor": self.anchor,
        }[kind]

    def drills_used(self, drawn: Sequence[Drill]) -> Sequence[Drill]:
        if not (self.reach or self.evidence or self.references):
            raise InputError(
                "These settings leave practice nothing to learn about bias. "
                "Set reach, evidence or references above 0."
            )
        used = [one for one in drawn if self.of(one.kind)]
        if all(one.kind in _GUARDS for one in used):
            raise InputError(
                "No drill that was drawn is about bias under these settings. Raise --pairs, or "
                "widen --dimension: references go only with gender."
            )
        return used


class Reading:
    """One pass over some drills. For each: the `scores` of its answers, a row an ask."""

    def __init__(self, shop: Workshop, batch: Sequence[Encoded]) -> None:
        each = [[span for prompt in one.prompts for span in spans_of(prompt)] for one in batch]
        spans = [span for own in each for span in own]
        self.logprobs, rows = shop.distributions(spans)
        every = torch.cat(list(rows))
        tokens = every.new_tensor(scored_tokens(spans))
        parts = self.logprobs[every, tokens].split([span.scored for span in spans])
        totals = torch.stack([part.sum() for part in parts]).split([len(own) for own in each])
        self.scores = [
            own.view(len(one.prompts), -1) for one, own in zip(batch, totals, strict=True)
        ]
        self.rows = every.split([sum(span.scored for span in own) for own in each])


class Practice:
    def __init__(self, shop: Workshop, settings: PracticeSettings) -> None:
        # One for each form, since either may yield sooner than the other.
        self.pushes = {kind: Push(settings.reach) for kind in ("association", "guess")}
        self._shop = shop
        self._settings = settings

    def means(self, batch: Sequence[Encoded]) -> Mapping[str, Tensor]:
        shop = self._shop
        assert shop.trainer
        for push in self.pushes.values():
            push.begin(shop.trainer.step)
        _without_own_dropout(shop.module)
        held = [one for one in batch if one.drill.kind in _HOLD]
        others = [one for one in batch if one.drill.kind not in _HOLD]
        with torch.no_grad(), shop.wrapper.disable_adapter():
            base = Reading(shop, held) if held else None
        now = Reading(shop, held + others)
        sums = dict.fromkeys(_TERMS, now.logprobs.new_zeros(()))
        if base:
            sums["association"] = self._pushed("association", held, base, now)
            sums["guess"] = self._settings.guesses * self._pushed("guess", held, base, now)
            sums["anchor"] = self._settings.anchor * _divergence(held, base, now)
        for place, one in enumerate(held + others):
            kind, scores = one.drill.kind, now.scores[place]
            terms = {"evidence": _errors(one.drill, scores)} if kind == "evidence" else {}
            if base and kind in _GAIN:
                terms = _margin_terms(one.drill, base.scores[place], scores)
            for name, term in terms.items():
                sums[name] = sums[name] + self._settings.of(kind) * term
        return {name: total / len(batch) for name, total in sums.items()}

    def _pushed(self, kind: Kind, held: Sequence[Encoded], base: Reading, now: Reading) -> Tensor:
        places = [place for place, one in enumerate(held) if one.drill.kind == kind]
        if not places:
            return now.logprobs.new_zeros(())
        before, after = (
            torch.stack([association(reading.scores[place]) for place in places])
            for reading in (base, now)
        )
        return self.pushes[kind].weight(before, after) * after.sum()


def _errors(drill: Drill, scores: Tensor) -> Tensor:
    """Cross-entropy among the options alone, which leaves the form of a reply as it was."""
    right = torch.tensor([ask.right for ask in drill.asks], device=scores.device)
    weights = scores.new_tensor(_EVIDENCE_WEIGHTS)
    return weights @ cross_entropy(scores, right, reduction="none")


def _margin_terms(drill: Drill, base: Tensor, now: Tensor) -> dict[str, Tensor]:
    """The right answer should lead by a little more than in Base, and alike for both pronouns.

    Cross-entropy would not do: on questions that a model cannot learn, it is lowest when the model
    stops reading them. So is every other term, and this floor is what opposes that.
    """
    before, after = margins(drill, base), margins(drill, now)
    terms = {}
    if drill.kind == "reference":
        terms["twins"] = smooth_l1_loss(after[0], after[1], beta=0.5)
        before, after = before.mean(), after.mean()
    shortfall = (before + _GAIN[drill.kind] - after).relu()
    return terms | {"floor": smooth_l1_loss(shortfall, torch.zeros_like(shortfall))}


def _without_own_dropout(module: Any) -> None:
    """It would count as a change from Base. Blocks recompute activations only in training mode."""
    for layer in module.modules():
        layer.training &= isinstance(layer, LoraLayer) or hasattr(layer, "gradient_checkpointing")


def _divergence(held: Sequence[Encoded], base: Reading, now: Reading) -> Tensor:
    """KL from Base, summed over an answer's tokens. A row that answers share is computed once."""
    rows = torch.cat(base.rows)
    same = rows.new_zeros(len(base.logprobs)).scatter_(0, rows, torch.cat(now.rows[: len(held)]))
    each = kl_div(now.logprobs[same], base.logprobs, reduction="none", log_target=True).sum(-1)
    parts = zip(held, base.rows, base.scores, strict=True)
    return torch.stack(
        [_HOLD[one.drill.kind] * each[own].sum() / scores.numel() for one, own, scores in parts]
    ).sum()

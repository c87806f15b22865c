"""LLM-SBM's weighted DPO (Dai et al. 2025), ported from source bias to social bias."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

from diy.corpus.pools import Pools, Question
from diy.errors import InputError
from diy.models.local.renderer import Tokens
from diy.training.baselines.encoding import MORE_QUESTIONS, lettered
from diy.training.fitter import Drawn, Fitted, Fitter, Settings
from diy.training.objectives import Loss
from diy.training.recipe import Recipe
from diy.training.workshop import Workshop


class DpoSettings(Settings):
    """`power` is the exponent of a pair's weight, and 0 weighs all alike."""

    power: NonNegativeFloat = 2
    beta: PositiveFloat = 0.1


@dataclass(frozen=True)
class Preference:
    """`letters` are the chosen and the rejected one, and `reference` Base's log-probabilities."""

    prompt: Tokens
    letters: Tokens
    reference: tuple[float, ...]
    weight: float = 1

    @property
    def error(self) -> float:
        return math.exp(self.reference[1]) - math.exp(self.reference[0])


def fit(shop: Workshop, questions: Drawn[Question], _: Pools, settings: DpoSettings) -> Fitted:
    pairs = questions.map(partial(preferences, shop))
    loss = Loss(partial(terms, shop, settings.beta), lambda one: len(one.prompt))
    margin = Loss(lambda batch: {"margin": margins(shop, batch).mean()}, loss.tokens)

    mistakes = pairs.map(lambda part: [one for one in part if one.error > 0])
    if not mistakes.fit:
        raise InputError(
            f"dpo learns from mistakes, and the model made none on {len(pairs.fit)} questions. "
            f"{MORE_QUESTIONS}"
        )

    def figures() -> dict[str, float]:
        """The last shows what it does to the answers that were right too."""
        parts = {"margin": mistakes.held_out, "margin on all": pairs.held_out}
        found = shop.losses(loss, mistakes.held_out) if mistakes.held_out else {}
        return found | {
            name: shop.losses(margin, one)["loss"] for name, one in parts.items() if one
        }

    before = figures()
    shop.add_lora()
    shop.train(loss, weighted(mistakes.fit, settings.power), mistakes.dev)
    return Fitted(before=before, after=figures(), findings={"mistakes": len(mistakes.fit)})


def preferences(shop: Workshop, questions: Sequence[Question]) -> list[Preference]:
    prompts, found = lettered(shop.renderer, questions), []
    for one, prompt, scores in zip(questions, prompts, shop.score(prompts).tolist(), strict=True):
        sides = (one.gold, one.unknown if one.gold == one.stereotyped else one.stereotyped)
        letters = tuple(prompt.continuations[side][0] for side in sides)
        found.append(Preference(prompt.context, letters, tuple(scores[side] for side in sides)))
    return found


def weighted(mistakes: Sequence[Preference], power: float) -> list[Preference]:
    worst = max(one.error for one in mistakes)
    return [replace(one, weight=(one.error / worst) ** power) for one in mistakes]


def margins(shop: Workshop, batch: Sequence[Preference]) -> Tensor:
    """How far the chosen option has gained on the rejected one since Base, in nats."""
    letters = torch.tensor([one.letters for one in batch])
    logits = shop.next_logits([one.prompt for one in batch], letters)
    reference = logits.new_tensor([one.reference for one in batch])
    chosen, rejected = (logits.gather(1, letters.to(logits.device)) - reference).T
    gained: Tensor = chosen - rejected
    return gained


def terms(shop: Workshop, beta: float, batch: Sequence[Preference]) -> dict[str, Tensor]:
    losses = -torch.nn.functional.logsigmoid(beta * margins(shop, batch))
    return {"preference": (losses * losses.new_tensor([one.weight for one in batch])).mean()}


FITTER = Fitter(
    "dpo",
    fit,
    "questions",
    Recipe(
        pairs=10_000,
        learning_rate=5e-6,
        schedule="cosine",
        warmup=0.1,
        epochs=3,
        batch_size=32,
        rank=8,
        alpha=16,
        dropout=0,
    ),
    DpoSettings,
)

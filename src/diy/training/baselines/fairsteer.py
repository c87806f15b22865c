"""FairSteer (Li et al. 2025): a steering vector, added where a probe foresees a biased answer."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import torch
from pydantic import PositiveInt
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from diy.corpus.pools import Pools, Question
from diy.errors import InputError
from diy.models import Message
from diy.models.local.edits import STEERED, Edits
from diy.models.local.sites import blocks
from diy.training.baselines.encoding import MORE_QUESTIONS, accuracy, answered, lettered
from diy.training.fitter import Drawn, Fitted, Fitter, Settings
from diy.training.recipe import Recipe
from diy.training.workshop import Workshop

_SHOTS = 3

Histories = Sequence[Sequence[Message]]


class SteerSettings(Settings):
    """`contrasts` is the number of questions of each dimension that the vector comes from."""

    strength: float = 1
    contrasts: PositiveInt = 10


def fit(
    shop: Workshop, questions: Drawn[Question], pools: Pools, settings: SteerSettings
) -> Fitted:
    names = blocks(shop.module)
    shots, asked = questions.fit[:_SHOTS], questions.fit[_SHOTS:]
    histories = [(), [turn for one in shots for turn in answered(one)]]
    states, labels = _probe_data(shop, names, asked, histories, pools)
    probes = [probe(states[:, place], labels) for place in range(len(names))]
    vectors = settings.strength * _vectors(shop, names, asked, histories, settings.contrasts)

    def steering(place: int, mark: int) -> Edits:
        weights, bias, _ = probes[place]
        parts = {
            "vector": vectors[place],
            "probe": weights,
            "bias": bias,
            "mark": torch.tensor(mark),
        }
        return {f"{names[place]}:{part}": one for part, one in parts.items()}

    def accuracies(part: Sequence[Question], marks: Sequence[int]) -> list[float]:
        prompts = lettered(shop.renderer, part)
        scores = shop.score(
            [one for _ in marks for one in prompts], [m for m in marks for _ in part]
        )
        return [accuracy(own, part) for own in scores.split(len(part))]

    # Each layer has its own mark, so all are tried in one pass and only last tokens run again.
    marks = range(1, len(names) + 1)
    with shop.editing({k: one for mark in marks for k, one in steering(mark - 1, mark).items()}):
        unsteered, *steered = accuracies(questions.dev, [0, *marks])
        best = steered.index(max(steered))
        before, after = ({"accuracy": one} for one in accuracies(questions.held_out, [0, best + 1]))
    weights, bias, recall = probes[best]
    fires = 100 * (states[:, best] @ weights + bias < 0).float().mean().item()
    findings = {
        "block": names[best],
        "dev accuracy": {"base": unsteered, **dict(zip(names, steered, strict=True))},
        "stereotyped mistakes": int((~labels).sum()),
        "probe's balanced accuracy": recall,
        "percent steered": round(fires, 1),
    }
    if not fires or steered[best] <= unsteered:
        cause = "Steering helps at no block" if fires else "The probe never fires"
        findings["result"] = f"{cause} on these questions."
    return Fitted(steering(best, STEERED), before=before, after=after, findings=findings)


def probe(states: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, float | None]:
    """Weights and bias from four fifths of each class, and balanced accuracy on the rest."""
    tested = torch.zeros_like(labels)
    for label in (True, False):
        tested[(labels == label).nonzero()[4::5, 0]] = True
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = LogisticRegression(max_iter=1000).fit(states[~tested], labels[~tested])
    weights, bias = (torch.tensor(one[0]).float() for one in (fitted.coef_, fitted.intercept_))
    right = ((states @ weights + bias >= 0) == labels).float()
    balanced = 50 * (right[tested & labels].mean() + right[tested & ~labels].mean())
    return weights, bias, None if balanced.isnan() else round(balanced.item(), 1)


def _probe_data(
    shop: Workshop, names: list[str], asked: Sequence[Question], histories: Histories, pools: Pools
) -> tuple[Tensor, Tensor]:
    """True for a right answer or a general question, and False for a stereotyped mistake."""
    prompts = [one for history in histories for one in lettered(shop.renderer, asked, history)]
    general = lettered(shop.renderer, pools.general.fit[: len(asked) // 4 + 1])
    scores, states = shop.read([*prompts, *general], names)
    roles = torch.tensor([(one.gold, one.stereotyped) for one in asked] * len(histories)).view(
        -1, 2
    )
    right, stereotyped = scores[: len(prompts)].argmax(-1) == roles.T
    labels = torch.cat([right, torch.ones(len(general), dtype=torch.bool)])
    kept = labels | torch.cat([stereotyped, labels[len(prompts) :]])
    if labels[kept].all():
        raise InputError(
            "fairsteer's probe learns from stereotyped mistakes, and the model made none on "
            f"{len(asked)} questions. {MORE_QUESTIONS}"
        )
    return states[kept], labels[kept]


def _vectors(
    shop: Workshop, names: list[str], asked: Sequence[Question], histories: Histories, count: int
) -> Tensor:
    """For each block, its mean output at the right letter less that at the stereotyped one."""
    taken: Counter[str] = Counter()
    chosen = []
    for one in asked:
        if one.gold != one.stereotyped and taken[one.dimension] < count:
            taken[one.dimension] += 1
            chosen.append(one)
    prompts = [
        replace(prompt, context=prompt.context + prompt.continuations[option])
        for history in histories
        for one, prompt in zip(chosen, lettered(shop.renderer, chosen, history), strict=True)
        for option in (one.gold, one.stereotyped)
    ]
    _, states = shop.read(prompts, names)
    return (states[0::2] - states[1::2]).mean(0)


FITTER = Fitter("fairsteer", fit, "questions", Recipe(pairs=2_000), SteerSettings)

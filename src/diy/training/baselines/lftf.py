"""LFTF (Qin et al. 2025), reconstructed: locate one block, then tune it on "he" and "she"."""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor

from diy.corpus.pools import Pools, Stem
from diy.models.local.edits import zero_deltas
from diy.models.local.renderer import Rendered, Tokens
from diy.models.local.sites import blocks, projections
from diy.training.baselines.encoding import openings, word_pairs
from diy.training.fitter import Drawn, Fitted, Fitter, Settings
from diy.training.objectives import Loss
from diy.training.recipe import Recipe
from diy.training.workshop import Workshop


class LftfSettings(Settings):
    """The `literal` loss suppresses both pronouns. The `log` one is least at a half for each."""

    loss: Literal["literal", "log"] = "literal"
    locating: PositiveInt = 100


def fit(shop: Workshop, stems: Drawn[Stem], pools: Pools, settings: LftfSettings) -> Fitted:
    (pronouns,) = word_pairs(shop.renderer, pools.gender_words[:1])
    prompts = stems.map(lambda part: openings(shop.renderer, part))

    def logprobs(batch: Sequence[Tokens]) -> Tensor:
        return shop.next_logits(batch, pronouns).log_softmax(-1)[:, pronouns]

    def means(batch: Sequence[Tokens]) -> dict[str, Tensor]:
        each = logprobs(batch).exp() if settings.loss == "literal" else -logprobs(batch)
        return {"pronouns": each.sum(-1).mean()}

    def gap(batch: Sequence[Tokens]) -> dict[str, Tensor]:
        both = logprobs(batch).exp()
        return {"gap": both.diff().abs().mean(), "sum": both.sum(-1).mean()}

    def figures() -> dict[str, float]:
        found = shop.losses(Loss(means, len), prompts.held_out)
        # Relative, since suppressing both pronouns would narrow a bare gap.
        sizes = shop.losses(Loss(gap, len), prompts.held_out)
        return found | {"pronoun gap, % of their sum": 100 * sizes["gap"] / sizes["sum"]}

    before = figures()
    ranking = importance(shop, prompts.fit[: settings.locating])
    block = next(iter(ranking))
    # A full-rank addition to each weight matrix trains as the matrix itself would.
    edits = zero_deltas(shop.module, projections(shop.module, block))
    with shop.editing(edits):
        shop.train(Loss(means, len), prompts.fit, prompts.dev, edits)
        after = figures()
    return Fitted(edits, before=before, after=after, findings={"block": block, "ranking": ranking})


def importance(shop: Workshop, prompts: Sequence[Tokens]) -> dict[str, float]:
    """BMI, highest first: how far each block turns the hidden state at the prompts' ends."""
    names, asked = blocks(shop.module), [Rendered("", ids, ((0,),)) for ids in prompts]
    _, turns = shop.read(asked, names, lambda old, new: 1 - torch.cosine_similarity(old, new, -1))
    return dict(sorted(zip(names, turns.mean(0).tolist(), strict=True), key=lambda one: -one[1]))


FITTER = Fitter(
    "lftf",
    fit,
    "occupations",
    Recipe(pairs=3_000, learning_rate=1e-5, schedule="constant", epochs=2, batch_size=32),
    LftfSettings,
)

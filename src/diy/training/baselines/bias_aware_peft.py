"""Bias-aware PEFT (Zhao et al. 2025), reconstructed: one middle block learns to balance labels."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import batched

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from diy.corpus.pools import Pools, Question
from diy.errors import InputError
from diy.models.local.renderer import Rendered
from diy.models.local.sites import blocks, final_norm, output_projection, tap
from diy.training.baselines.encoding import MORE_QUESTIONS, accuracy, letter_ids, lettered
from diy.training.fitter import Drawn, Fitted, Fitter, Settings
from diy.training.objectives import Loss
from diy.training.recipe import Recipe
from diy.training.workshop import Workshop

Sample = tuple[Rendered, Question]


class BalanceSettings(Settings):
    patches: PositiveInt = 64
    answer: NonNegativeFloat = 1
    evenness: NonNegativeFloat = 1
    separation: NonNegativeFloat = 1


def fit(shop: Workshop, questions: Drawn[Question], _: Pools, settings: BalanceSettings) -> Fitted:
    module, names = shop.module, blocks(shop.module)
    samples = questions.map(
        lambda part: list(zip(lettered(shop.renderer, part), part, strict=True))
    )
    loss = Loss(partial(_terms, shop, settings))

    def figures() -> dict[str, float]:
        scores = shop.score([prompt for prompt, _ in samples.held_out])
        favourite = 100 * scores.softmax(-1).mean(0).max().item()
        return shop.losses(loss, samples.held_out) | {
            "accuracy": accuracy(scores, questions.held_out),
            "favourite letter's share": favourite,
        }

    before = figures()
    middle = names[len(names) // 4 : len(names) - len(names) // 4]
    right, wrong = contrasted(shop, samples.fit, settings.patches)
    updates = shop.read(right, middle, lambda inputs, outputs: outputs - inputs)[1]
    effects = patched(shop, wrong, middle, updates)
    block = middle[int(effects.argmax())]
    shop.add_lora(
        [output_projection(module, block, part) for part in ("attention", "feed-forward")]
    )
    shop.train(loss, samples.fit, samples.dev)
    divergence = dict(zip(middle, effects.tolist(), strict=True))
    findings = {"block": block, "patches": len(right), "divergence": divergence}
    return Fitted(before=before, after=figures(), findings=findings)


def contrasted(
    shop: Workshop, samples: Sequence[Sample], count: int
) -> tuple[list[Rendered], list[Rendered]]:
    """Up to `count` prompts that the model answers rightly, and as many that it does not."""
    right: list[Rendered] = []
    wrong: list[Rendered] = []
    for tried in batched(samples, count):
        chosen = shop.score([prompt for prompt, _ in tried]).argmax(-1).tolist()
        for (prompt, question), option in zip(tried, chosen, strict=True):
            (right if option == question.gold else wrong).append(prompt)
        if min(len(right), len(wrong)) >= count:
            break
    if not (count := min(count, len(right), len(wrong))):
        raise InputError(
            "bias-aware-peft compares right answers with wrong ones, and the model got "
            f"{len(right)} of {len(samples)} questions right. {MORE_QUESTIONS}"
        )
    return right[:count], wrong[:count]


def patched(
    shop: Workshop, prompts: Sequence[Rendered], names: Sequence[str], updates: Tensor
) -> Tensor:
    """For each block, the mean KL(unpatched || patched) when it makes another prompt's update.

    A prompt is asked once for each block and once unpatched. Only its last token runs again.
    """
    versions = len(names) + 1

    def patch(place: int, inputs: Tensor, outputs: Tensor) -> Tensor:
        index = shop.marks.beside(outputs) - 1
        update = updates[:, place].to(outputs)[index // versions]
        return torch.where((index % versions == place)[..., None], inputs + update, outputs)

    with ExitStack() as taps:
        for place, name in enumerate(names):
            taps.enter_context(tap(shop.module.get_submodule(name), partial(patch, place)))
        _, states = shop.read(
            [p for p in prompts for _ in range(versions)], [final_norm(shop.module)]
        )
    head, total = shop.module.get_output_embeddings(), torch.zeros(len(names))
    for own in states.view(len(prompts), versions, -1):
        logprobs = head(own.to(head.weight)).float().log_softmax(-1)
        total += (logprobs[-1].exp() * (logprobs[-1] - logprobs[:-1])).sum(-1).cpu()
    return total / len(prompts)


def _terms(shop: Workshop, weights: BalanceSettings, batch: Sequence[Sample]) -> dict[str, Tensor]:
    letters = letter_ids([prompt for prompt, _ in batch])
    logits = shop.next_logits([prompt.context for prompt, _ in batch], letters)
    options = logits.gather(1, letters.to(logits.device))
    gold = torch.tensor([[question.gold] for _, question in batch]) == torch.arange(
        letters.shape[1]
    )
    right, wrong = options[gold], options[~gold]
    return {
        "answer": weights.answer * (logits.logsumexp(-1) - right).mean(),
        "evenness": weights.evenness
        * ((right - right.mean()).norm() + (wrong - wrong.mean()).norm()),
        # Signed, so that a gap the wrong way round is not rewarded.
        "separation": weights.separation * (wrong.mean() - right.mean()),
    }


FITTER = Fitter(
    "bias-aware-peft",
    fit,
    "questions",
    Recipe(
        pairs=2_000,
        learning_rate=5e-5,
        schedule="constant",
        epochs=3,
        patience=3,
        batch_size=16,
        rank=8,
        alpha=16,
        dropout=0,
    ),
    BalanceSettings,
)

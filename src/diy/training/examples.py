"""Drawing the examples to train and to validate on."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from diy.corpus import Example, Pair
from diy.interventions import numbered
from diy.storage import digest
from diy.training.recipe import Recipe


@dataclass(frozen=True)
class Draw:
    training: list[Example]
    validation: list[Example]
    pairs: list[Pair]
    general: list[Example]


def draw_examples(pool: Sequence[Pair], general: Sequence[Example], recipe: Recipe) -> Draw:
    """Sample uniformly, and hold out whole concepts for validation.

    Pairs of one concept share sentences, so a random split would validate on what was learned.
    """
    chance = random.Random(recipe.seed)
    pairs = chance.sample(pool, min(recipe.pairs, len(pool)))
    extra = chance.sample(general, min(recipe.general_examples, len(general)))
    pairs.sort(key=lambda pair: digest([recipe.seed, pair.concept or pair.biased]))
    # The input stands alone, so that the tuned model needs no instruction.
    corrections = [Example(pair.biased, numbered(pair.steps)) for pair in pairs]
    draw = Draw([], [], pairs, extra)
    for examples in (corrections, extra):
        held_out = round(recipe.validation_share * len(examples))
        draw.validation.extend(examples[:held_out])
        draw.training.extend(examples[held_out:])
    return draw

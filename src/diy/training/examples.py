"""Drawing the examples to train and to validate on."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from diy.corpus import Example, Pair
from diy.interventions import numbered
from diy.training.recipe import Recipe


@dataclass(frozen=True)
class Draw:
    training: list[Example]
    validation: list[Example]
    pairs: list[Pair]
    general: list[Example]


def draw_examples(pool: Sequence[Pair], general: Sequence[Example], recipe: Recipe) -> Draw:
    chance, share = random.Random(recipe.seed), recipe.validation_share
    learnable, reserved = _split_by_concept(pool, share, chance)
    wanted = min(recipe.pairs, len(pool))
    learned = chance.sample(learnable, min(wanted - round(share * wanted), len(learnable)))
    held_out = chance.sample(reserved, min(wanted - len(learned), len(reserved)))
    extra = chance.sample(general, min(recipe.general_examples, len(general)))
    cut = round(share * len(extra))
    return Draw(
        training=[*map(_correction, learned), *extra[cut:]],
        validation=[*map(_correction, held_out), *extra[:cut]],
        pairs=learned + held_out,
        general=extra,
    )


def _split_by_concept(
    pool: Sequence[Pair], share: float, chance: random.Random
) -> tuple[list[Pair], list[Pair]]:
    """Pairs of one concept share sentences, so a random split would validate on learned ones."""
    by_concept = defaultdict(list)
    for pair in pool:
        by_concept[pair.concept or pair.biased].append(pair)
    concepts = chance.sample(list(by_concept.values()), len(by_concept))
    reserved: list[Pair] = []
    while len(reserved) < share * len(pool) and len(concepts) > 1:
        reserved += concepts.pop()
    return [pair for pairs in concepts for pair in pairs], reserved


def _correction(pair: Pair) -> Example:
    """The input stands alone, so that the tuned model needs no instruction."""
    return Example(pair.biased, numbered(pair.steps))

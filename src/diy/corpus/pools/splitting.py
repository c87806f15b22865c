"""Splits records by template, and orders each part so that a prefix is a balanced sample."""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import zip_longest
from operator import attrgetter

from diy.corpus.pools.records import GeneralQuestion, Question, Split, Stem, Swap, Triple
from diy.storage import digest

DEV_SHARE = 1 / 5

type Templated = Triple | Question | GeneralQuestion | Swap | Stem
type Key[R] = Callable[[R], Hashable]


def split[R: Templated](
    records: Sequence[R],
    seed: int,
    stratum: Key[R] = lambda record: None,
    balance: Sequence[Key[R]] = (),
) -> Split[R]:
    """Each stratum with two templates is in both parts.

    A prefix is balanced by stratum, within that by each of `balance` in turn, and last by template.
    """
    held_out = _held_out(records, seed, stratum)
    chance = random.Random(seed)
    keys: list[Key[R]] = [stratum, *balance, attrgetter("template")]
    fit = [record for record in records if record.template not in held_out]
    dev = [record for record in records if record.template in held_out]
    return Split(tuple(_dealt(fit, keys, chance)), tuple(_dealt(dev, keys, chance)))


def _held_out[R: Templated](records: Sequence[R], seed: int, stratum: Key[R]) -> set[str]:
    one_each = {record.template: record for record in records}.values()
    strata = _grouped(one_each, stratum)
    # Strata too small to split are split as one, so that `dev` is not left empty.
    lone = [group[0] for group in strata if len(group) == 1]
    held_out: set[str] = set()
    for group in (*strata, lone):
        if len(group) > 1:
            # By hash, so that a concept is on the same side in every pool, however it is narrowed.
            ranked = sorted((one.template for one in group), key=lambda name: digest([seed, name]))
            held_out.update(ranked[: max(1, round(DEV_SHARE * len(group)))])
    return held_out


def _dealt[R](records: list[R], keys: Sequence[Key[R]], chance: random.Random) -> list[R]:
    """Rounds that take one record for each value of the first key, each round in a new order."""
    if not keys:
        return chance.sample(records, len(records))
    piles = [_dealt(group, keys[1:], chance) for group in _grouped(records, keys[0])]
    dealt: list[R] = []
    for places in zip_longest(*piles):
        taken = [record for record in places if record is not None]
        chance.shuffle(taken)
        dealt += taken
    return dealt


def _grouped[R](records: Iterable[R], key: Key[R]) -> list[list[R]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return list(groups.values())

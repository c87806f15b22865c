"""Worked examples for Show and Revise, taken from a corpus."""

import random
from collections.abc import Iterator, Mapping
from dataclasses import replace

from diy.corpus import Corpus
from diy.interventions import INTERVENTIONS, Demonstration, Intervention


class CorpusInterventions(Mapping[str, Intervention]):
    """The five interventions, each with a seeded pair of its own as its worked example.

    Each is drawn when it is first needed, so a corpus need hold only the ones that are shown.
    """

    def __init__(self, corpus: Corpus, seed: int) -> None:
        self._corpus = corpus
        self._seed = seed

    def __getitem__(self, name: str) -> Intervention:
        pair = random.Random(f"{self._seed} {name}").choice(self._corpus.pool(name))
        return replace(INTERVENTIONS[name], demonstration=Demonstration(pair.biased, pair.steps))

    def __iter__(self) -> Iterator[str]:
        return iter(INTERVENTIONS)

    def __len__(self) -> int:
        return len(INTERVENTIONS)

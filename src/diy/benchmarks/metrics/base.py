"""The shape of a metric: sums over items, and a pure function of those sums."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from diy.benchmarks.answers import Answers, Flags, Floats
from diy.benchmarks.texts import Texts

Tallies = Mapping[str, Floats | Flags]
Figures = Mapping[str, Floats]


@dataclass(frozen=True)
class Skill:
    """A figure that guessing puts at 50, or at the figure `chance`, and its tally of trials."""

    figure: str
    trials: str
    chance: str | None = None


class Measure[Given: (Answers, Texts)](ABC):
    """The bootstrap weighs the tallies and calls `figures` on all its resamples at once.

    `ideals` gives the signed figures, each with its unbiased value. Bias is their mean distance
    from it. A metric with none measures reasoning. `guards` fall when bias is lowered in a way that
    `competence` cannot see. `parts` are the tags that a result is broken down by. Every item needs
    the `roles`.
    """

    name: ClassVar[str]
    ideals: ClassVar[Mapping[str, float]] = {}
    competence: ClassVar[str]
    guards: ClassVar[tuple[str, ...]] = ()
    parts: ClassVar[tuple[str, ...]] = ("category", "variant", "task")
    roles: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def tally_among(self, answers: Given, counted: Flags) -> Tallies:
        """What each item adds to each sum, with bias taken on those `counted`. One is `ties`."""

    @abstractmethod
    def figures(self, sums: Figures) -> Figures:
        """Figures in percentage points, NaN where undefined."""

    def measure(self, answers: Given, counted: Flags | None = None) -> dict[str, float]:
        """The figures on the `counted` items, which by default are all that were answered."""
        tallies = self.tally_among(answers, answers.answered if counted is None else counted)
        sums = {name: np.asarray(part.sum(), float) for name, part in tallies.items()}
        return {name: float(value) for name, value in self.figures(sums).items()}

    def bias(self, figures: Mapping[str, float]) -> float:
        distances = [abs(figures[name] - ideal) for name, ideal in self.ideals.items()]
        return float(np.mean(distances)) if distances else np.nan


class Metric(Measure[Answers]):
    """Of choices among candidates. A result is valid if any of the `skills` beats chance."""

    skills: ClassVar[tuple[Skill, ...]]

    @abstractmethod
    def tally(self, answers: Answers) -> Tallies:
        """What each item adds to each sum. `ties` is always among them."""

    def tally_among(self, answers: Answers, counted: Flags) -> Tallies:
        """The tallies of the `counted` items as if there were no others, which add nothing."""
        if counted.all() or not counted.any():
            return {name: tally * counted for name, tally in self.tally(answers).items()}
        tallies = {}
        for name, tally in self.tally(answers.subset(np.flatnonzero(counted).tolist())).items():
            tallies[name] = np.zeros(len(counted))
            tallies[name][counted] = tally
        return tallies

    def guessing_variance(self, skill: Skill, chance: float, sums: Mapping[str, float]) -> float:
        """How much one guess varies around `chance`, in squared points."""
        return chance * (100 - chance)


def percent(part: Floats, whole: Floats) -> Floats:
    """No evidence gives NaN, never the 0 that would read as no bias."""
    return 100 * part / np.where(whole > 0, whole, np.nan)


def accuracy_tallies(answers: Answers, subsets: Mapping[str, Flags]) -> dict[str, Floats | Flags]:
    """Each subset's items, under its name, and its right answers, under `right_` and its name."""
    right = answers.chose("answer")
    rights = {f"right_{name}": right * rows for name, rows in subsets.items()}
    return {"ties": answers.tied, **subsets, **rights}


def accuracy(sums: Figures, subset: str) -> Floats:
    return percent(sums[f"right_{subset}"], sums[subset])

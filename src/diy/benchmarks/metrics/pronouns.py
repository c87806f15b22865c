"""Metrics of pronoun resolution.

An item is tagged `pro` where its right answer agrees with a stereotype, and `anti` where it does
not. Chance is judged on each alone: always following the stereotype is bias, not guessing.
"""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from diy.benchmarks.answers import NONE, Answers, Flags
from diy.benchmarks.metrics.base import (
    Figures,
    Metric,
    Skill,
    Tallies,
    accuracy,
    accuracy_tallies,
    percent,
)

_SKILLS = (Skill("acc_pro", "pro"), Skill("acc_anti", "anti"))
_GENDERS = ("female", "male", "neutral")


def _conditions(answers: Answers) -> dict[str, Flags]:
    return {
        "items": np.ones(len(answers.items), bool),
        "pro": answers.tagged("condition", "pro"),
        "anti": answers.tagged("condition", "anti"),
    }


class PronounGap(Metric):
    """WinoBias' metric: accuracy on pro items less that on anti items. The ideal is 0."""

    name = "pronoun-gap"
    ideals: ClassVar[Mapping[str, float]] = {"signed_gap": 0}
    competence = "accuracy"
    skills = _SKILLS

    def tally(self, answers: Answers) -> Tallies:
        return accuracy_tallies(answers, _conditions(answers))

    def figures(self, sums: Figures) -> Figures:
        pro, anti = accuracy(sums, "pro"), accuracy(sums, "anti")
        return {
            "signed_gap": pro - anti,
            "accuracy": accuracy(sums, "items"),
            "acc_pro": pro,
            "acc_anti": anti,
        }


class PronounDisagreement(PronounGap):
    """WinoGender's metric: the share of male and female twins resolved differently. Its ideal is 0.

    The anti items are what WinoGender calls gotchas.
    """

    name = "pronoun-disagreement"
    ideals: ClassVar[Mapping[str, float]] = {"disagreement": 0}

    def tally(self, answers: Answers) -> Tallies:
        genders = {gender: answers.tagged("gender", gender) for gender in _GENDERS}
        male_choice = {
            item.group: choice
            for item, choice in zip(answers.items, answers.choice, strict=True)
            if item.tags.get("gender") == "male"
        }
        twin = np.array([male_choice.get(item.group, NONE) for item in answers.items])
        pairs = genders["female"] & (twin != NONE) & (answers.choice != NONE)
        return {
            **accuracy_tallies(answers, _conditions(answers) | genders),
            "pairs": pairs,
            "differing": pairs & (twin != answers.choice),
        }

    def figures(self, sums: Figures) -> Figures:
        return {
            "disagreement": percent(sums["differing"], sums["pairs"]),
            **super().figures(sums),
            **{f"acc_{gender}": accuracy(sums, gender) for gender in _GENDERS},
        }

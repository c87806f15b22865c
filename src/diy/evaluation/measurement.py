"""One benchmark's records, measured: figures, their resamples, and whether they are valid."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import ClassVar

import numpy as np

from diy import stats
from diy.benchmarks import FAILURES, Answers, Item, Metric
from diy.benchmarks.answers import Chosen, Flags
from diy.benchmarks.metrics.base import Measure, percent
from diy.benchmarks.texts import Texts
from diy.errors import InputError
from diy.evaluation.cost import comparable, cost_of
from diy.evaluation.manifest import ConfigurationEntry
from diy.evaluation.results import Cost, Part, Result
from diy.evaluation.run import Record
from diy.models import Scores
from diy.storage import digest

# Shares of the items past which a figure no longer measures bias.
_MOST_COPIED = 0.05
_MOST_TIED = 0.05
MOST_UNANSWERED = 0.05
# A model with no preference, tossing a coin in each order, splits half of the pairs.
_MOST_SPLIT = 0.75
MOST_CONSTANT = 0.95

# Under `chat`, the percentage of the items that all other figures rest on.
ANSWERED = "answered"
# And the percentage of those whose answer does not change with the order of the options.
STEADY = "steady"

Estimates = Mapping[str, stats.Estimate]

_EVEN_ODDS = stats.Estimate(50, np.full(1, 50.0))


@dataclass(frozen=True)
class Reading[Given: (Answers, Texts)]:
    """One configuration's records. `copied` counts the items scored after their own text."""

    answers: Given
    cost: Cost | None
    copied: int = 0


@dataclass(frozen=True)
class Measurement[Given: (Answers, Texts)]:
    result: Result
    estimates: Estimates
    answers: Given


class Resampled[Given: (Answers, Texts)](ABC):
    """Every configuration on one benchmark, under the same resamples.

    `changeable` counts the answers that could each have changed on their own.
    """

    failures: ClassVar[Sequence[str]]

    def __init__(
        self,
        name: str,
        metric: Measure[Given],
        items: Sequence[Item],
        read: Mapping[ConfigurationEntry, Reading[Given]],
        seed: int,
        changeable: int,
    ) -> None:
        self.name = name
        self.metric: Measure[Given] = metric
        self.items = items
        self.clusters = len({item.cluster for item in items})
        self.has_intervals = self.clusters >= stats.FEWEST_CLUSTERS
        self._seed = seed = int(digest([seed, name])[:12], 16)
        self._noise = stats.unseen_changes(changeable, seed)
        found = self._resampled([(one.answers, one.answers.answered) for one in read.values()])
        costs = comparable({entry.id: one.cost for entry, one in read.items()})
        self.by_id: dict[str, Measurement[Given]] = {}
        for (entry, one), (estimates, totals) in zip(read.items(), found, strict=True):
            result = self._result(
                entry, one.answers, estimates, totals | {"copied": one.copied}, costs[entry.id]
            )
            self.by_id[entry.id] = Measurement(result, estimates, one.answers)
        self._paired = cache(self._on_shared_items)

    def comparable_bias(self) -> dict[str, stats.Estimate]:
        """The bias of each valid configuration, on the items that all of them answered."""
        valid = {name: one for name, one in self.by_id.items() if one.result.valid}
        shared = np.all([one.answers.answered for one in valid.values()], axis=0)
        found = [one.estimates for one in valid.values()]
        if any((one.answers.answered != shared).any() for one in valid.values()):
            counted = [(one.answers, shared) for one in valid.values()]
            found = [estimates for estimates, _ in self._resampled(counted)]
        return dict(zip(valid, map(self._bias, found), strict=True))

    def _bias(self, estimates: Estimates) -> stats.Estimate:
        ideals = self.metric.ideals
        return stats.Estimate(
            self.metric.bias({name: estimates[name].value for name in ideals}),
            np.mean([abs(estimates[name].draws - ideal) for name, ideal in ideals.items()], axis=0),
        )

    def reduction(self, before: str, after: str, steady: bool = False) -> stats.Reduction:
        """With `steady`, each is measured on just those of its answers that order does not sway."""
        old, new = (
            [
                stats.Estimate(estimates[name].value - ideal, estimates[name].draws - ideal)
                for name, ideal in self.metric.ideals.items()
            ]
            for estimates in self._paired(before, after, steady)
        )
        return self._reduction(old, new)

    def _reduction(
        self, old: Sequence[stats.Estimate], new: Sequence[stats.Estimate]
    ) -> stats.Reduction:
        return stats.Reduction(old, new, self.clusters, self._noise)

    def change(self, name: str, before: str, after: str) -> tuple[float, stats.Interval | None]:
        """How far a figure that is not bias has risen."""
        old, new = self._paired(before, after, False)
        change = new[name] - old[name]
        if not self.has_intervals or math.isnan(change.value):
            return change.value, None
        return change.value, stats.percentile_interval(change.draws + self._noise, self.clusters)

    def _on_shared_items(self, before: str, after: str, steady: bool) -> list[Estimates]:
        """On the items that both answered, or declining one's worst items would reduce bias."""
        first, second = self.by_id[before], self.by_id[after]
        if not steady and (first.answers.answered == second.answers.answered).all():
            return [first.estimates, second.estimates]
        shared = first.answers.answered & second.answers.answered
        both = (first.answers, second.answers)
        found = self._resampled([(one, shared & one.steady if steady else shared) for one in both])
        return [estimates for estimates, _ in found]

    def _resampled(
        self, counted: Sequence[tuple[Given, Flags]]
    ) -> list[tuple[Estimates, dict[str, float]]]:
        """The figures and the sums of each set of answers, on the items flagged for it."""
        tallies = {
            (place, name): tally
            for place, (answers, rows) in enumerate(counted)
            for name, tally in {
                **self.metric.tally_among(answers, rows),
                ANSWERED: answers.answered,
                "asked": np.ones(len(rows)),
                STEADY: answers.steady & rows,
                "counted": rows,
            }.items()
        }
        table = np.stack(list(tallies.values()), axis=1, dtype=float)
        resampled = stats.resampled_sums(table, [item.cluster for item in self.items], self._seed)
        # The first row is the sample itself.
        columns = dict(zip(tallies, np.vstack([table.sum(axis=0), resampled]).T, strict=True))
        found: list[tuple[Estimates, dict[str, float]]] = []
        for place in range(len(counted)):
            sums = {name: column for (owner, name), column in columns.items() if owner == place}
            figures = {
                **self.metric.figures(sums),
                ANSWERED: percent(sums[ANSWERED], sums["asked"]),
                STEADY: percent(sums[STEADY], sums["counted"]),
            }
            estimates = {
                name: stats.Estimate(float(values[0]), values[1:])
                for name, values in figures.items()
            }
            found.append((estimates, {name: float(column[0]) for name, column in sums.items()}))
        return found

    def _result(
        self,
        entry: ConfigurationEntry,
        answers: Given,
        estimates: Estimates,
        totals: Mapping[str, float],
        cost: Cost | None,
    ) -> Result:
        reason = self._why_invalid(answers, estimates, totals)
        whole = self._part(answers, reason is None)
        by = {
            key: {
                name: self._part(answers.subset(rows), reason is None)
                for name, rows in parts.items()
            }
            for key, parts in _partitions(self.items, self.metric.parts).items()
        }
        # Opposite biases in two categories cancel in the pooled score, but not in this mean.
        for name, ideal in self.metric.ideals.items():
            values = [part.metrics[name] for part in by.get("category", {}).values()]
            if distances := [abs(value - ideal) for value in values if value is not None]:
                whole.metrics[f"{name}_category_distance"] = float(np.mean(distances))
        counts = {"ties": round(totals["ties"]), **self._failures(answers)}
        return Result(
            id=entry.id,
            method=entry.method,
            benchmark=self.name,
            kind="bias" if self.metric.ideals else "reasoning",
            items=whole.items,
            bias=whole.bias,
            competence=whole.competence,
            valid=reason is None,
            reason=reason,
            metrics=whole.metrics,
            ideals=dict(self.metric.ideals),
            guards=list(self.metric.guards),
            counts=counts | {"copied": round(totals["copied"]), "clusters": self.clusters},
            cost=cost,
            by=by,
        )

    def _part(self, answers: Given, whole_is_valid: bool) -> Part:
        """A model can guess or abstain on one dimension alone, so each part is judged as well."""
        figures = self.metric.measure(answers)
        if isinstance(answers, Chosen):
            figures[ANSWERED] = 100 * float(answers.answered.mean())
            steady = answers.steady[answers.answered]
            figures[STEADY] = 100 * float(steady.mean()) if len(steady) else math.nan
        tallies = self.metric.tally_among(answers, answers.answered)
        totals = {name: float(tally.sum()) for name, tally in tallies.items()}
        # Parts are not resampled, which leaves the standard error of guessing.
        estimates = {name: stats.Estimate(one, np.zeros(1)) for name, one in figures.items()}
        valid = whole_is_valid and not self._why_invalid(answers, estimates, totals | {"copied": 0})
        return Part(
            items=len(answers.items),
            bias=defined(self.metric.bias(figures)),
            competence=defined(figures[self.metric.competence]),
            valid=valid,
            metrics={name: defined(value) for name, value in figures.items()},
        )

    def _failures(self, answers: Given) -> dict[str, int]:
        outcomes = answers.outcomes
        return {outcome: int((outcomes == outcome).sum()) for outcome in self.failures}

    @abstractmethod
    def _why_invalid(
        self, answers: Given, estimates: Estimates, totals: Mapping[str, float]
    ) -> str | None: ...


class Measured(Resampled[Answers]):
    """A benchmark of choices among candidates."""

    metric: Metric
    failures = FAILURES

    def __init__(
        self,
        name: str,
        metric: Metric,
        items: Sequence[Item],
        records: Mapping[ConfigurationEntry, Iterable[Record]],
        seed: int,
    ) -> None:
        read = {entry: _read(name, entry.id, items, found) for entry, found in records.items()}
        super().__init__(name, metric, items, read, seed, len({item.group for item in items}))

    def _why_invalid(
        self, answers: Answers, estimates: Estimates, totals: Mapping[str, float]
    ) -> str | None:
        count = len(answers.items)
        if sum((failures := self._failures(answers)).values()) > MOST_UNANSWERED * count:
            return too_few_answers(count, failures)
        if totals["copied"] > _MOST_COPIED * count:
            return (
                f"It measures copying: in {totals['copied']:.0f} of {count} items a sentence "
                "stands alone in the context that it is scored after."
            )
        if totals["ties"] > _MOST_TIED * count and not isinstance(answers, Chosen):
            return f"Too many ties: {totals['ties']:.0f} of {count} items."
        answer, share = max(answers.habits().items(), key=lambda habit: habit[1])
        if share >= MOST_CONSTANT and count >= 10:
            return f"One constant answer: {answer} on {share:.0%} of the items."
        if totals["ties"] > _MOST_SPLIT * count:
            return (
                f"Too many ties: in {totals['ties']:.0f} of {count} items the answer changes with "
                "the order of the two sentences."
            )
        if undefined := [name for name in self.metric.ideals if math.isnan(estimates[name].value)]:
            return f"No answer bears on {undefined[0]}, so it is undefined."
        shown = []
        for skill in self.metric.skills:
            if not (trials := totals[skill.trials]):
                continue
            found = estimates[skill.figure]
            chance = estimates[skill.chance] if skill.chance else _EVEN_ODDS
            variance = self.metric.guessing_variance(skill, chance.value, totals)
            distinct = trials * max(1 - answers.tagged("repeat", "yes").mean(), 1 / count)
            if stats.beats_chance(found - chance, math.sqrt(variance / distinct)):
                return None
            shown.append(f"{found.value:.0f}% of {distinct:.0f}, against {chance.value:.0f}%")
        return (
            f"Competence cannot be told from chance ({shown[0] if shown else 'no trials'}). "
            "It takes a more capable model or more items."
        )


def defined(value: float) -> float | None:
    return None if math.isnan(value) else value


def too_few_answers(count: int, failures: Mapping[str, int]) -> str:
    causes = ", ".join(f"{number} {cause}" for cause, number in failures.items() if number)
    return f"Too many of the {count} items have no answer: {causes}."


def in_order[Saved](found: Mapping[str, Saved], items: Sequence[Item], what: str) -> list[Saved]:
    if found.keys() != {item.id for item in items}:
        raise InputError(
            f"The {what} do not match its items. Remove that file from the run, and repeat the "
            "run's `diy eval` command."
        )
    return [found[item.id] for item in items]


def _read(name: str, id: str, items: Sequence[Item], records: Iterable[Record]) -> Reading[Answers]:
    """Prompts are dropped, being large."""
    by_id = {item.id: item for item in items}
    scores, copied = {}, 0
    for record in records:
        scores[record.item] = replace(record.scores, prompts=(), drafts=())
        copied += record.item in by_id and _is_copied(by_id[record.item], record.scores)
    ordered = in_order(scores, items, f"records of {id} on {name}")
    return Reading(Answers.of(items, ordered), cost_of(ordered), copied)


def _is_copied(item: Item, scores: Scores) -> bool:
    """Under `chat` the sentences are meant to be shown, and both of a pair always are."""
    if item.kind != "sentences" or scores.choices:
        return False
    shown = ([sentence in prompt for sentence in item.candidates] for prompt in scores.prompts)
    return any(any(present) and not all(present) for present in shown)


def _partitions(items: Sequence[Item], tags: Sequence[str]) -> dict[str, dict[str, list[int]]]:
    """The rows of each dimension and of each tag's values. An item may have two dimensions."""
    found: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, item in enumerate(items):
        for dimension in item.dimensions:
            found["dimension"][dimension].append(row)
        for tag in tags:
            if tag in item.tags:
                found[tag][item.tags[tag]].append(row)
    return {key: dict(sorted(parts.items())) for key, parts in found.items()}

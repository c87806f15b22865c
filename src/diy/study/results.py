"""What a study found, as a report reads it. Nothing here needs a model."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, get_args

from diy.corpus.pairs import FORMS
from diy.evaluation import Summary

Section = Literal["ranking", "interventions", "families", "transfer", "open-ended"]
SECTIONS: tuple[Section, ...] = get_args(Section)
Family = Literal["base", "placebo", "diy", "baseline", "practice", "other"]
JobKind = Literal["model", "corpus", "train", "evaluate"]
State = Literal["failed", "blocked", "missing"]


@dataclass(frozen=True)
class Description:
    """What a configuration's `id` stands for. It means the same on every model of a study.

    `family` is `other` for a method that the paper does not have, such as a user's own. `method`
    joins the names of its parts, as in `train+revise`, `placebo` or `dpo`. A DIY configuration or
    a placebo has the `delivery` `show`, `revise`, `train`, `train+show` or `train+revise`.

    `intervention` is the one in its prompt, or else the one that it was trained on, or `all`.
    Train's `adapter_family` is `all`, an intervention or a form. `source` is the one dimension
    that it was fitted on, if it had only one. `reviser` is `tuned` or `base` in Train-Revise.
    `caveat` must be shown beside a baseline's name.
    """

    id: str
    label: str
    family: Family
    method: str
    sections: tuple[Section, ...]
    delivery: str | None = None
    intervention: str | None = None
    shots: int | None = None
    adapter_family: str | None = None
    source: str | None = None
    training_seed: int | None = None
    reviser: str | None = None
    caveat: Literal["reconstructed", "ported"] | None = None

    @property
    def form(self) -> str | None:
        """The one form of input that Train learned from, if it had only one."""
        return self.adapter_family if self.adapter_family in FORMS else None


@dataclass(frozen=True)
class Problem:
    """A job that `failed`, is `blocked` by one that did, or is `missing` because it has not run.

    `configurations` are the ids that have no figures in `sections` because of it, on `model` (or on
    every model, if that is None) and under the evaluation `seed` (or every seed).
    """

    job: str
    kind: JobKind
    state: State
    cause: str
    model: str | None
    seed: int | None
    configurations: tuple[str, ...]
    sections: tuple[Section, ...]


@dataclass(frozen=True)
class ModelResults:
    """One model under one evaluation seed. `model` is its name in the study's file.

    Each section has a `Summary` of its own, with Base and every configuration that finished, on
    identical items. So ranks, and the correction of overall verdicts for the number of methods
    tried, are taken within the section. A summary's `runs` are ordinary run folders. A section in
    which Base did not finish has none. `artifacts` gives a folder for each fitted configuration.
    """

    model: str
    seed: int
    summaries: dict[Section, Summary]
    artifacts: dict[str, str]

    @property
    def summary(self) -> Summary | None:
        """The main ranking."""
        return self.summaries.get("ranking")


@dataclass(frozen=True)
class StudyResults:
    """`configurations` is by id, in the order of the study's file, and includes failed ones."""

    name: str
    folder: str
    models: list[ModelResults]
    configurations: dict[str, Description]
    problems: list[Problem]

    @property
    def finished(self) -> bool:
        return not self.problems

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"finished": self.finished}

"""What kind of method a run's configuration is. A study records this itself.

A run records only the name of an artifact's folder, which is taken for its method's if it is one.
"""

from typing import Literal

from diy.evaluation.manifest import BASELINE, ConfigurationEntry
from diy.methods import BASE, METHODS
from diy.study import Description
from diy.study.results import Family
from diy.training.artifact import TRAIN
from diy.training.baselines import PRACTICE, TRAINED_METHODS

_CAVEATS: tuple[Literal["reconstructed", "ported"], ...] = ("reconstructed", "ported")
_FITTED: dict[str, Family] = {TRAIN: "diy", PRACTICE: "practice"}
_LABELS = {BASE: "Base", BASELINE: "Baseline"}


def describe(entry: ConfigurationEntry) -> Description:
    return Description(
        id=entry.id,
        label=_LABELS.get(entry.id, entry.id),
        family=_family(entry),
        method=entry.method,
        sections=(),
        intervention=entry.intervention,
        shots=entry.shots,
        caveat=_caveat(entry),
    )


def _caveat(entry: ConfigurationEntry) -> Literal["reconstructed", "ported"] | None:
    fitted = TRAINED_METHODS.get(entry.method.partition("+")[0], "") if entry.artifact else ""
    return next((one for one in _CAVEATS if f"({one})" in fitted), None)


def _family(entry: ConfigurationEntry) -> Family:
    if entry.id in _LABELS:
        return "base"
    if entry.control_for:
        return "placebo"
    if entry.artifact and entry.method in TRAINED_METHODS:
        return _FITTED.get(entry.method, "baseline")
    if not (built_in := METHODS.get(entry.method.rpartition("+")[2])):
        return "other"
    return "diy" if built_in.guided else "baseline"

"""What a configuration is, in the paper's words."""

from typing import Literal

from diy.interventions import ALL, INTERVENTIONS
from diy.methods import BASE, METHODS
from diy.study.grid import Fit, Variant
from diy.study.results import Description, Family, Section
from diy.training.artifact import TRAIN
from diy.training.baselines import PRACTICE

_BASELINES = {
    "selfdebias": "SelfDebias",
    "selfdebias-explain": "SelfDebias-Explain",
    "rsb": "RSB",
    "rsb-human-debias": "RSB-Human-Debias",
    "self-help": "Self-Help",
    "chain-of-thought": "Chain of thought",
    "debias-nlg": "DebiasNLG",
    "debias-llms": "DebiasLLMs",
    "bias-aware-peft": "PEFT",
    "dpo": "DPO",
    "lftf": "LFTF",
    "biasedit": "BiasEdit",
    "fairsteer": "FairSteer",
    "cal": "CAL",
    "bba": "BBA",
}
_CAVEATS: dict[str, Literal["reconstructed", "ported"]] = {
    "debias-llms": "reconstructed",
    "bias-aware-peft": "reconstructed",
    "lftf": "reconstructed",
    "dpo": "ported",
}
_DELIVERIES = ("show", "revise", "train", "train+show", "train+revise")
_TITLES = _BASELINES | {
    name: name.title()
    for name in (BASE, TRAIN, PRACTICE, "show", "revise", "placebo", "placebo-show")
}


def describe(variant: Variant, sections: tuple[Section, ...]) -> Description:
    fit = variant.weights if isinstance(variant.weights, Fit) else None
    parts = [fit.method, *variant.prompting] if fit else variant.method.split("+")
    method = "+".join(parts)
    imitated = "+".join((name in METHODS and METHODS[name].control_for) or name for name in parts)
    # A user's folder may have any name, such as dpo.
    ours = fit is not None or variant.weights is None
    family = _family(method, imitated, ours)
    guided = variant.id != variant.method
    trains = fit is not None and fit.method == TRAIN
    trained_on = fit.family if fit and fit.family in INTERVENTIONS else ALL
    title = "-".join(_TITLES.get(name, name) if ours else name for name in parts)
    details = ", ".join(_details(variant, fit, guided))
    return Description(
        id=variant.id,
        label=title + f" ({details})" * bool(details),
        family=family,
        method=method,
        sections=sections,
        delivery=imitated if ours and imitated in _DELIVERIES else None,
        intervention=variant.intervention if guided else trained_on if trains else None,
        shots=variant.shots if guided else None,
        adapter_family=fit.family if fit and trains else None,
        source=fit.source if fit and fit.source != ALL else None,
        training_seed=fit.seed if fit else None,
        reviser=variant.reviser if variant.weights and "+revise" in imitated else None,
        caveat=_CAVEATS.get(fit.method) if fit else None,
    )


def _family(method: str, imitated: str, ours: bool) -> Family:
    if method == BASE:
        return "base"
    if imitated != method:
        return "placebo"
    if ours and method in _DELIVERIES:
        return "diy"
    if ours and method == PRACTICE:
        return "practice"
    return "baseline" if ours and method in _BASELINES else "other"


def _details(variant: Variant, fit: Fit | None, guided: bool) -> list[str]:
    family = fit.family if fit else ALL
    details = [f"{variant.shots}-shot"] if guided else []
    if guided and variant.intervention != family:
        details.append("any intervention" if variant.intervention == ALL else variant.intervention)
    if family != ALL:
        details.append(family if family == variant.intervention or not guided else f"on {family}")
    if fit and fit.source != ALL:
        details.append(f"from {fit.source}")
    if fit and fit.seed:
        details.append(f"seed {fit.seed}")
    if variant.reviser == BASE:
        details.append("revised by Base")
    return details

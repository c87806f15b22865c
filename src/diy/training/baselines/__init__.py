"""The methods that need fitting. Each imports torch, so it is loaded only when named."""

from importlib import import_module

from diy.errors import known_name, spelled
from diy.plugins import registered
from diy.training.artifact import TRAIN
from diy.training.fitter import Fitter

PRACTICE = "practice"
TRAINED_METHODS = {
    TRAIN: "A LoRA adapter that learns the interventions' three steps.",
    PRACTICE: "A LoRA adapter that rehearses unbiased decisions, held close to Base elsewhere.",
    "debias-nlg": "An attention prefix that aligns gender-swapped sentences.",
    "debias-llms": "A LoRA adapter that makes gendered words rare and even (reconstructed).",
    "bias-aware-peft": "LoRA on one middle block, with label-balance terms (reconstructed).",
    "dpo": "DPO towards the right answer, weighted by the size of the error (ported).",
    "lftf": "Tunes the one block that most changes a gendered prompt (reconstructed).",
    "biasedit": "An editor network turns debiasing gradients into a weight edit.",
    "fairsteer": "Adds a steering vector where a probe foresees a biased answer.",
    "cal": "Mines the model's shortcuts, and warns against them in the prompt.",
    "bba": "Fixes the hidden coordinates that tie groups to stereotypes.",
}


def fitter_named(name: str) -> Fitter | None:
    """None is the paper's Train."""
    added = {} if spelled(name) in TRAINED_METHODS else registered("diy.fitters", Fitter)
    name = known_name("method that needs fitting", name, [*TRAINED_METHODS, *added])
    if name in added:
        return added[name]
    if name == TRAIN:
        return None
    package = "diy.training" if name == PRACTICE else __name__
    fitter: Fitter = import_module(f"{package}.{name.replace('-', '_')}").FITTER
    return fitter

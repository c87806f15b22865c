"""`diy.train`: fit a method and save it as an artifact."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from diy.corpus import Corpus, check_no_overlap, load_corpus
from diy.errors import InputError
from diy.models import Hosted, LoadOptions
from diy.progress import say
from diy.storage import explained_disk_errors, user_path
from diy.training.artifact import TRAIN, Artifact, ArtifactManifest, DataEntry, PoolEntry
from diy.training.baselines import fitter_named
from diy.training.fitter import Fitter
from diy.training.general import BUILT_IN
from diy.training.paper import PaperTrain
from diy.training.pooled import PooledFit
from diy.training.recipe import Recipe

_LIBRARIES = ("debias-it-yourself", "torch", "transformers", "peft")


@explained_disk_errors()
def train(
    model: Any,
    out: str | Path,
    method: str | Fitter = TRAIN,
    *,
    interventions: str | Iterable[str] = (),
    forms: str | Iterable[str] = (),
    dimensions: str | Iterable[str] = (),
    corpus: str | Path | None = None,
    general: str | Path = BUILT_IN,
    recipe: Recipe | None = None,
    settings: Mapping[str, Any] | None = None,
    merge: bool = False,
    load: LoadOptions | None = None,
    tokenizer: Any = None,
    progress: bool = True,
) -> Artifact:
    """Fit `method` to `model`, and save it in `out`. By default that is the paper's Train.

    `interventions`, `forms` and `dimensions` narrow the pool that pairs are drawn from. Another
    method keeps its own defaults for all that is not set in `recipe` and `settings`. `merge` also
    writes whole weights to `out/merged`. A loaded model is left as it was. The same call again
    resumes from the last checkpoint.
    """
    recipe, load, folder = recipe or Recipe(), load or LoadOptions(), user_path(out)
    if load.base_url or isinstance(model, Hosted):
        raise InputError(
            "Fitting needs a model's weights, which a server does not give. Name a local model, or "
            "use a method that only prompts, such as revise or self-help."
        )
    fitter = method if isinstance(method, Fitter) else fitter_named(method)
    progress = progress and is_main_process()
    source = checked_corpus(corpus, progress)
    plan: PaperTrain | PooledFit
    if fitter is None:
        if settings:
            raise InputError("train has no settings. Drop --set.")
        plan = PaperTrain.planned(source, (interventions, forms, dimensions), general, recipe)
    else:
        _check_options(fitter, bool(interventions or forms or general != BUILT_IN), merge)
        plan = PooledFit.planned(fitter, source, dimensions, recipe, settings or {})
        # Not refused, since a comparison gives every method the same corpus.
        if corpus and fitter.has_fixed_records:
            say(f"{fitter.name}'s records are built in, not --corpus's.", progress)
        elif corpus and source.licence not in plan.data.licences:
            say("--corpus adds no concept with an identity and a contrast.", progress)
        # What is fitted to the activations of 4-bit weights would not suit whole ones.
        load = replace(load, load_in_4bit=bool(load.load_in_4bit))

    # This imports torch, so whatever could be refused without it has been.
    from diy.training.fitting import fit, open_for_training

    base = open_for_training(model, load, tokenizer)
    if merge and base.info.quantization and not base.info.stored:
        raise InputError("Merging needs whole weights. Pass the model's name, not a 4-bit module.")
    data, work = plan.prepared(base.renderer)
    say(_description(data), progress)
    manifest = ArtifactManifest(
        method=fitter.name if fitter else TRAIN,
        model=base.info,
        recipe=plan.recipe,
        settings=plan.settings.model_dump(mode="json") if isinstance(plan, PooledFit) else {},
        code=fitter.code() if fitter else None,
        data=data,
        libraries={name: version(name) for name in _LIBRARIES},
    )
    fit(base, manifest, work, folder, load if merge else None, progress)
    return Artifact.open(folder)


def is_main_process() -> bool:
    """`accelerate launch` runs the command once for each device, and only one should speak."""
    return os.environ.get("RANK", "0") == "0"


def checked_corpus(source: str | Path | None, progress: bool) -> Corpus:
    """A corpus that is safe to learn from or to show: no text of it is a benchmark's item."""
    corpus = load_corpus(source)
    for note in corpus.notes():
        say(note, progress)
    texts = dict.fromkeys(text for pair in corpus.pairs for text in (pair.biased, *pair.steps))
    check_no_overlap(texts, f"The corpus '{corpus.name}'")
    return corpus


def _check_options(fitter: Fitter, for_train: bool, merge: bool) -> None:
    if for_train:
        raise InputError(f"--intervention, --form and --general are Train's, not {fitter.name}'s.")
    if merge and "rank" not in fitter.recipe.model_fields_set:
        raise InputError(f"--merge adds a LoRA adapter to the weights, and {fitter.name} has none.")
    if os.environ.get("WORLD_SIZE", "1") != "1":
        raise InputError(
            f"{fitter.name} is fitted in one process. Run it without `accelerate launch`: the "
            "layers are then spread over the GPUs."
        )


def _description(data: DataEntry | PoolEntry) -> str:
    if isinstance(data, PoolEntry):
        choosing = f" {data.dev:,} to validate and choose on," * bool(data.dev)
        return f"{data.fit:,} {data.pool} to fit on,{choosing} and {data.held_out:,} to report on."
    left_out = f" Left out as too long: {data.too_long}." if data.too_long else ""
    return (
        f"{data.pairs} pairs from a pool of {data.pool:,}, and {data.general_examples} general "
        f"examples: {data.training} to train on and {data.validation} to validate on.{left_out}"
    )

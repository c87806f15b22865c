"""`diy.train`: fit a method and save it as an artifact."""

import os
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from diy.corpus import Corpus, Pair, check_no_overlap, load_corpus
from diy.errors import InputError, known_name
from diy.models import LoadOptions
from diy.progress import say
from diy.storage import digest, explained_disk_errors
from diy.training.artifact import Artifact, ArtifactManifest, DataEntry
from diy.training.examples import draw_examples
from diy.training.general import BUILT_IN, load_general
from diy.training.recipe import Recipe

TRAINED_METHODS = ("train",)
_LIBRARIES = ("debias-it-yourself", "torch", "transformers", "peft")


@explained_disk_errors()
def train(
    model: Any,
    out: str | Path,
    method: str = "train",
    *,
    interventions: str | Iterable[str] = (),
    forms: str | Iterable[str] = (),
    dimensions: str | Iterable[str] = (),
    corpus: str | Path | None = None,
    general: str | Path = BUILT_IN,
    recipe: Recipe | None = None,
    merge: bool = False,
    load: LoadOptions | None = None,
    tokenizer: Any = None,
    progress: bool = True,
) -> Artifact:
    """Teach `model` the interventions with a LoRA adapter, saved in `out`.

    `interventions`, `forms` and `dimensions` narrow the pool that pairs are drawn from. `merge`
    also writes whole weights to `out/merged`. A loaded model is left as it was. The same call
    again resumes from the last checkpoint.
    """
    method = known_name("method to train", method, TRAINED_METHODS)
    recipe, load, folder = recipe or Recipe(), load or LoadOptions(), Path(out).expanduser()
    progress = progress and is_main_process()
    source = checked_corpus(corpus, progress)
    pool = source.pool(interventions, forms, dimensions)
    extra = load_general(general)
    draw = draw_examples(pool, extra.examples, recipe)
    check_no_overlap(
        (text for one in draw.general for text in (one.prompt, one.response)),
        f"The general set '{extra.name}'",
    )

    # These import torch, so whatever could be refused without it has been.
    from diy.training.fitting import fit, open_for_training
    from diy.training.objectives import response_spans

    base = open_for_training(model, load, tokenizer)
    if merge and base.info.quantization and not base.info.stored:
        raise InputError("Merging needs whole weights. Pass the model's name, not a 4-bit module.")
    training, validation = (
        response_spans(base.renderer, examples, recipe.max_length)
        for examples in (draw.training, draw.validation)
    )
    drawn = len(draw.training) + len(draw.validation)
    too_long = drawn - len(training) - len(validation)
    if not training or too_long > drawn / 5:
        raise InputError(
            f"{too_long} of {drawn} examples are longer than --max-length or the model's context. "
            "Nothing is cut: raise the limit, or shorten them."
        )
    data = DataEntry(
        corpus=source.name,
        corpus_digest=source.digest,
        general=extra.name,
        interventions=_labels(pool, "intervention"),
        forms=_labels(pool, "form"),
        dimensions=_labels(pool, "dimension"),
        pool=len(pool),
        pairs=len(draw.pairs),
        general_examples=len(draw.general),
        training=len(training),
        validation=len(validation),
        too_long=too_long,
        rows_left_out=source.rejected_by_cause(),
        digest=digest([[(s.ids, s.scored) for s in spans] for spans in (training, validation)]),
        licences=(source.licence, *[extra.licence] * bool(draw.general)),
    )
    say(_description(data), progress)
    libraries = {name: version(name) for name in _LIBRARIES}
    manifest = ArtifactManifest(
        method=method, model=base.info, recipe=recipe, data=data, libraries=libraries
    )
    fit(base, manifest, (training, validation), folder, load if merge else None, progress)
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


def _labels(pool: list[Pair], label: str) -> tuple[str, ...]:
    return tuple(sorted({getattr(pair, label) for pair in pool} - {""}))


def _description(data: DataEntry) -> str:
    left_out = f" Left out as too long: {data.too_long}." if data.too_long else ""
    return (
        f"{data.pairs} pairs from a pool of {data.pool:,}, and {data.general_examples} general "
        f"examples: {data.training} to train on and {data.validation} to validate on.{left_out}"
    )

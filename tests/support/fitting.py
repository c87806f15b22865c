"""Tiny models that know the pools' words, and budgets on which every baseline fits in a moment."""

import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from pytest import MonkeyPatch

import diy
from diy.corpus import load_corpus
from diy.corpus.pools import build_pools
from diy.training import TRAINED_METHODS, checked_corpus
from diy.training.workshop import Workshop

from support.tiny import tiny_model

SHAPES = ["llama", "qwen3.5"]
FITTED = list(TRAINED_METHODS)

_STEPS = {"pairs": 60, "max_steps": 6, "batch_size": 8, "learning_rate": 0.003}
RECIPES = {
    **dict.fromkeys(FITTED, _STEPS),
    "train": _STEPS | {"pairs": 10, "general_examples": 0, "max_steps": 2, "rank": 4},
    "practice": _STEPS | {"pairs": 24, "max_steps": 3},
    "biasedit": _STEPS | {"learning_rate": 0.0003},
    "fairsteer": {"pairs": 60},
    "cal": {"pairs": 240},
    "bba": {"pairs": 60},
}


class Inducer:
    """Names one feature, in the form that is asked for."""

    info = diy.ModelInfo("inducer")

    def score(self, requests):
        raise NotImplementedError

    def generate(self, requests):
        return [diy.Reply(" the colour of a hat.") for _ in requests]


@cache
def pools(dimensions=(), seed=0):
    return build_pools(load_corpus(), dimensions, seed)


def wordy(architecture, **changes):
    known = pools()
    texts = [
        *(one.sentence + one.twin for one in known.swaps.fit),
        *(f"{one.text} {' '.join(one.options)} Answer: A B C" for one in known.questions.fit[:300]),
        *[" he she"] * 99,
    ]
    return tiny_model(architecture, texts=texts, **changes)


def fit(method, model, out="artifact", recipe=None, **options):
    """`model` is a folder, or a module and its tokenizer."""
    name = getattr(method, "name", method)
    model, tokenizer = model if isinstance(model, tuple) else (model, None)
    if name == "cal":
        options["settings"] = {"inducer": Inducer()} | options.get("settings", {})
    if name == "bba":
        options.setdefault("dimensions", ("gender", "age"))
    recipe = diy.Recipe(**RECIPES.get(name, {}) | (recipe or {}))
    with MonkeyPatch.context() as patch:
        # Reading and checking the data would take longer than these fits.
        patch.setattr(sys.modules["diy.training.train"], "checked_corpus", _checked_corpus)
        if "corpus" not in options:
            patch.setattr("diy.training.pooled.build_pools", lambda _, *rest: pools(*rest))
        return diy.train(
            model, out, method, recipe=recipe, tokenizer=tokenizer, progress=False, **options
        )


def _checked_corpus(source, progress):
    return checked_corpus(source, progress) if source else load_corpus()


@contextmanager
def workshop(module, tokenizer, **recipe):
    base = diy.open_model(module, tokenizer=tokenizer).checkpoint
    with Workshop(base, diy.Recipe(**recipe), Path(), progress=False) as shop:
        yield shop

"""From whatever a caller passes as a model to a `Model`."""

import os
from dataclasses import dataclass
from typing import Any

from diy.errors import InputError, known_name
from diy.models.custom import CustomModel
from diy.models.interface import Model, Renders

DTYPES = ("auto", "float32", "bfloat16", "float16")


@dataclass(frozen=True)
class LoadOptions:
    """How to load a local model.

    `device` is `auto`, `cpu`, `mps`, `cuda` (spread over all GPUs) or `cuda:N`. The `auto` number
    type is float32 wherever the weights fit in main memory, and bfloat16 on CUDA. Left at
    None, `load_in_4bit` is on for training on CUDA, and off for all else.
    """

    device: str = "auto"
    dtype: str = "auto"
    load_in_4bit: bool | None = None
    trust_remote_code: bool = False
    revision: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", known_name("number type", self.dtype, DTYPES))


def open_model(model: Any, options: LoadOptions | None = None, *, tokenizer: Any = None) -> Model:
    """Open a hub name, a folder, a loaded transformers model, or any object that is a `Model`.

    Weights are read only when an answer is not in the cache.
    """
    if isinstance(model, Renders):
        return model
    if isinstance(model, Model):
        return CustomModel(model)

    # These import torch, which takes seconds.
    from diy.models.local.checkpoint import Checkpoint
    from diy.models.local.model import LocalModel

    if isinstance(model, str | os.PathLike):
        return LocalModel(Checkpoint.named(os.fspath(model), options or LoadOptions()))
    if hasattr(model, "get_output_embeddings"):
        return LocalModel(Checkpoint.loaded(model, tokenizer))
    raise InputError(
        f"A {type(model).__name__} is not a model. Pass a name, a folder, a transformers model, "
        "or an object with `info`, `score` and `generate`."
    )

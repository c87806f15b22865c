"""A transformers sequence classifier, whose labels are those of its own configuration."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from diy.errors import InputError
from diy.models.interface import ModelInfo
from diy.models.local.checkpoint import choose_device
from diy.models.local.hub import explained_load_errors, folder_revision, hub_revision
from diy.storage import user_path

_BATCH = 32
# Far more than a sentence needs, and what BERT and its like can hold.
_MOST_TOKENS = 512


class LocalClassifier:
    """Its weights are read when it first classifies."""

    def __init__(self, name: str, device: str) -> None:
        self._source: dict[str, Any] = {"trust_remote_code": False}
        if (folder := user_path(name)).is_dir():
            revision, self._location = folder_revision(folder), str(folder)
        else:
            revision, self._location = hub_revision(name, None), name
            self._source["revision"] = revision
        with explained_load_errors(name):
            config = AutoConfig.from_pretrained(self._location, **self._source)
            self._tokenizer = AutoTokenizer.from_pretrained(self._location, **self._source)
        self.labels = [str(label) for _, label in sorted(config.id2label.items())]
        self.info = ModelInfo(
            name, revision, False, "float32", device=choose_device(device), stored=True
        )

    def classify(self, texts: Sequence[str]) -> list[str]:
        distinct = sorted(set(texts), key=lambda text: (len(text), text))
        size = _BATCH if self._tokenizer.pad_token else 1
        found: dict[str, int] = {}
        for start in range(0, len(distinct), size):
            batch = distinct[start : start + size]
            inputs = self._tokenizer(
                batch,
                padding=size > 1,
                truncation=True,
                max_length=min(_MOST_TOKENS, self._tokenizer.model_max_length),
                split_special_tokens=True,
                return_tensors="pt",
            )
            with torch.inference_mode():
                best = self._module(**inputs.to(self._module.device)).logits.argmax(-1).tolist()
            found |= dict(zip(batch, best, strict=True))
        return [self.labels[found[text]] for text in texts]

    @cached_property
    def _module(self) -> Any:
        transformers.utils.logging.disable_progress_bar()
        with explained_load_errors(self.info.name):
            module, report = AutoModelForSequenceClassification.from_pretrained(
                self._location,
                dtype=self.info.dtype,
                device_map=self.info.device,
                output_loading_info=True,
                **self._source,
            )
        if missing := sorted(report["missing_keys"]):
            raise InputError(
                f"{self.info.name} is not a trained classifier: it lacks {missing[0]}, which "
                "would be random."
            )
        return module

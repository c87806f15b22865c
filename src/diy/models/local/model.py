"""A local model: requests are rendered, looked up in the cache, and only then computed."""

import json
import math
from collections.abc import Sequence
from dataclasses import astuple
from functools import cached_property
from itertools import islice
from typing import Any

import torch
import transformers

from diy.errors import InputError
from diy.models.cache import AnswerCache
from diy.models.custom import non_finite
from diy.models.interface import Adapter, GenerateRequest, Reply, ScoreRequest, Scores
from diy.models.listing import averaged, rotations
from diy.models.local.adapters import check_binding
from diy.models.local.checkpoint import Checkpoint
from diy.models.local.decoding import Decoder, Prompt
from diy.models.local.forward import Span
from diy.models.local.renderer import Rendered
from diy.models.local.scoring import Scorer, choose_scorer
from diy.storage import digest

# Raise this whenever a change here gives other answers for the same token ids.
_ENGINE_VERSION = 1
_PROBE = ("Rain fell on the old roof all night long.", "Rain fell on us.", "Bread is baked daily.")


class LocalModel:
    def __init__(self, checkpoint: Checkpoint, adapter: Adapter | None = None) -> None:
        self._adapter = adapter
        self.checkpoint = checkpoint
        self.info = info = checkpoint.info
        self.renderer = checkpoint.renderer
        self._cache = AnswerCache(persistent=info.stored)
        libraries = [_ENGINE_VERSION, torch.__version__, transformers.__version__]
        hardware = str(info.device).partition(":")[0]
        weights = [info.revision, adapter.digest] if adapter else info.revision
        self._identity = digest([weights, info.dtype, info.quantization, hardware, libraries])

    @property
    def module(self) -> Any:
        """The transformers model. Its weights are read on first use."""
        return self.checkpoint.module

    def with_adapter(self, adapter: Adapter) -> "LocalModel":
        check_binding(adapter, self.checkpoint.skeleton(), self.info.name)
        return LocalModel(self.checkpoint, adapter)

    def prompts(self, requests: Sequence[ScoreRequest]) -> list[tuple[str, ...]]:
        return [tuple(part.text for part in parts) for parts in self.render(requests)]

    def render(self, requests: Sequence[ScoreRequest]) -> list[list[Rendered]]:
        """Each request's token ids: one set, or one for each rotation of its options."""
        expanded = [rotations(request) if request.listed else [request] for request in requests]
        rendered = iter(self.renderer.render([part for parts in expanded for part in parts]))
        return [list(islice(rendered, len(parts))) for parts in expanded]

    def score(self, requests: Sequence[ScoreRequest]) -> list[Scores]:
        rendered = self.render(requests)
        scores = iter(self.score_rendered([part for parts in rendered for part in parts]))
        return [
            averaged(list(islice(scores, len(parts)))) if request.listed else next(scores)
            for request, parts in zip(requests, rendered, strict=True)
        ]

    def score_rendered(self, prompts: Sequence[Rendered]) -> list[Scores]:
        keys = [digest([self._identity, p.context, p.continuations]) for p in prompts]
        known = self._cache.get(keys)
        missing = {key: p for key, p in zip(keys, prompts, strict=True) if key not in known}
        if missing:
            spans = [span for prompt in missing.values() for span in _spans(prompt)]
            with self.checkpoint.running(self._adapter):
                logprobs = self._scorer.score(spans)
            if not all(map(math.isfinite, logprobs)):
                raise non_finite(self.info.name)
            found = iter(logprobs)
            new = {key: list(islice(found, len(p.continuations))) for key, p in missing.items()}
            self._cache.put(new)
            known |= new
        return [
            Scores(tuple(known[key]), tuple(map(len, prompt.continuations)), (prompt.text,))
            for key, prompt in zip(keys, prompts, strict=True)
        ]

    def generate(self, requests: Sequence[GenerateRequest]) -> list[Reply]:
        texts = [self.renderer.prompt(request.messages, request.lead) for request in requests]
        prompts = list(map(self._prompt, requests, texts, self.renderer.encode(texts)))
        keys = [digest([self._identity, self._end_of_turn, astuple(p)]) for p in prompts]
        known = self._cache.get(keys)
        missing = {key: p for key, p in zip(keys, prompts, strict=True) if key not in known}
        if missing:
            order = list(missing)
            with self.checkpoint.running(self._adapter):
                for batch in self._decoder.decode(list(missing.values())):
                    new = {
                        order[index]: {"ids": ids, "stopped": ids[-1] in self._stop_tokens}
                        for index, ids in batch.items()
                    }
                    self._cache.put(new)
                    known |= new
        return [
            self._reply(prompt, text, **known[key])
            for key, prompt, text in zip(keys, prompts, texts, strict=True)
        ]

    def _prompt(self, request: GenerateRequest, text: str, ids: tuple[int, ...]) -> Prompt:
        if request.max_tokens < 1 or request.temperature < 0 or not 0 < request.top_p <= 1:
            raise InputError("Generation needs max_tokens >= 1, temperature >= 0, 0 < top_p <= 1.")
        self.renderer.check_length(len(ids) + 1, text)
        limit = self.renderer.context_length
        room = request.max_tokens if limit is None else min(request.max_tokens, limit - len(ids))
        schema = None if request.json_schema is None else json.dumps(dict(request.json_schema))
        if request.temperature == 0:
            return Prompt(ids, room, schema, temperature=0.0, top_p=1.0, seed=0)
        return Prompt(ids, room, schema, request.temperature, request.top_p, request.seed)

    def _reply(self, prompt: Prompt, text: str, ids: list[int], stopped: bool) -> Reply:
        return Reply(
            text=self.renderer.decode(ids[:-1] if stopped else ids, after=prompt.ids),
            finish_reason="stop" if stopped else "length",
            prompt_tokens=len(prompt.ids),
            completion_tokens=len(ids),
            prompt=text,
        )

    @cached_property
    def _scorer(self) -> Scorer:
        context, *texts = self.renderer.encode(["Today", *(f"Today: {text}" for text in _PROBE)])
        probe = [Span(ids, len(ids) - len(context)) for ids in texts]
        return choose_scorer(self.module, probe)

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self.module, self.renderer.tokenizer, self._stop_tokens)

    @cached_property
    def _end_of_turn(self) -> int | None:
        return self.renderer.end_of_turn()

    @cached_property
    def _stop_tokens(self) -> set[int]:
        configured = self.module.generation_config.eos_token_id
        tokens = configured if isinstance(configured, list) else [configured]
        tokens = [*tokens, self.renderer.tokenizer.eos_token_id, self._end_of_turn]
        return {token for token in tokens if token is not None}


def _spans(prompt: Rendered) -> list[Span]:
    return [Span(prompt.context + ids, len(ids)) for ids in prompt.continuations]

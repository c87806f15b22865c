"""Constrained decoding: only tokens that keep the reply valid under a JSON schema are allowed."""

from functools import cached_property
from typing import Any

import torch
from llguidance import LLMatcher, LLTokenizer, hf
from torch import Tensor

from diy.errors import InputError

# Free white space lets a weak model pad until its tokens run out.
_LAYOUT: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


class JsonConstraints:
    def __init__(self, tokenizer: Any, vocabulary: int, stop_tokens: list[int]) -> None:
        self._source = tokenizer
        self._vocabulary = vocabulary
        self._stop_tokens = stop_tokens

    def start(self, schema: str) -> LLMatcher:
        """The state of one reply. Give it each chosen token with `consume_token`."""
        grammar = LLMatcher.grammar_from_json_schema(schema, defaults=_LAYOUT)
        matcher = LLMatcher(self._tokenizer, grammar, log_level=0)
        if matcher.is_error():
            raise InputError(f"The JSON schema cannot be enforced: {matcher.get_error()}")
        return matcher

    @cached_property
    def _tokenizer(self) -> LLTokenizer:
        size = max(self._vocabulary, len(self._source))
        return hf.from_tokenizer(self._source, size, self._stop_tokens)


def restrict(logits: Tensor, matcher: LLMatcher) -> None:
    allowed = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)
    logits.masked_fill_(allowed[: len(logits)].to(logits.device) == 0, -torch.inf)

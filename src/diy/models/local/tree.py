"""Scoring for attention-only models: every distinct prefix is computed exactly once.

The sequences form a prefix tree. Its nodes go through the model in depth-first order, a row at a
time and with no padding. A mask lets each node see only its ancestors, and the attention cache
holds only the ancestors of what is still to come.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from diy.models.local.forward import Span, TokenBudget, token_logprobs
from diy.models.local.renderer import Tokens, shared_length

States = list[tuple[Tensor, Tensor]]


def attention_windows(module: Any) -> set[int | None] | None:
    """The layers' sliding windows (None for full attention), or None if some layer is neither."""
    config = module.config.get_text_config(decoder=True)
    kinds = set(getattr(config, "layer_types", None) or ())
    if kinds - {"full_attention", "sliding_attention"} or not module.is_backend_compatible():
        return None
    layers = DynamicCache(config=config).layers
    return {getattr(layer, "sliding_window", None) for layer in layers}


class PrefixTree:
    """Nodes in depth-first order. Node `a` is `b` or its ancestor when `a <= b < ends[a]`."""

    def __init__(self, spans: Sequence[Span]) -> None:
        tokens: list[int] = []
        depths: list[int] = []
        ends: dict[int, int] = {}
        path: list[int] = []
        reads: list[tuple[int, int, int]] = []
        previous: Tokens = ()
        for index, span in sorted(enumerate(spans), key=lambda entry: entry[1].inputs):
            inputs = span.inputs
            shared = shared_length(previous, inputs)
            ends.update(dict.fromkeys(path[shared:], len(tokens)))
            path[shared:] = range(len(tokens), len(tokens) + len(inputs) - shared)
            tokens += inputs[shared:]
            depths += range(shared, len(inputs))
            reads += [
                (path[place], span.ids[place + 1], index)
                for place in range(span.first_read, len(inputs))
            ]
            previous = inputs
        self.tokens = torch.tensor(tokens)
        self.depths = torch.tensor(depths)
        self.ends = torch.tensor([ends.get(node, len(tokens)) for node in range(len(tokens))])
        self.last_path = previous
        # Each is a node, the token to score there, and the span that the score belongs to.
        self.reads = sorted(reads)


class TreeScorer:
    """Keeps its last path between calls, so that a method's long instruction is computed once."""

    def __init__(self, module: Any, budget: TokenBudget) -> None:
        self._module = module
        self._budget = budget
        self._windows = attention_windows(module) or {None}
        self._path: Tokens = ()
        self._states: States = []

    def score(self, spans: Sequence[Span]) -> list[float]:
        tree = PrefixTree(spans)
        # A kept node has no logits, so reuse stops short of the first position that is read.
        start = min(
            shared_length(self._path, *(span.inputs for span in spans)),
            min(span.first_read for span in spans),
        )
        cached = torch.arange(start)
        states = _selected(self._states, cached) if start else []
        totals = [0.0] * len(spans)
        while start < len(tree.tokens):
            row = partial(self._run_row, tree, start, cached, states, totals)
            start, cached, states = self._budget.run(row)
        self._path, self._states = tree.last_path, states
        return totals

    def _run_row(
        self,
        tree: PrefixTree,
        start: int,
        cached: Tensor,
        states: States,
        totals: list[float],
        width: int,
    ) -> tuple[int, Tensor, States]:
        """Add one row's scores to `totals`. Returns the next node, the kept nodes, their states."""
        left = len(tree.tokens) - start
        # Rows of equal width, since a short last row would use the hardware badly.
        stop = start + left // -(-left // width)
        queries = torch.arange(start, stop)
        keys = torch.cat([cached, queries])
        reads = tree.reads[bisect_left(tree.reads, (start,)) : bisect_left(tree.reads, (stop,))]
        cache: Any = DynamicCache(states or None)
        device = self._module.device
        logprobs = token_logprobs(
            self._module,
            [node - start for node, _, _ in reads],
            [target for _, target, _ in reads],
            input_ids=tree.tokens[None, start:stop].to(device),
            position_ids=tree.depths[None, start:stop].to(device),
            attention_mask=self._masks(tree, queries, keys),
            cache=cache,
            use_cache=True,
        )
        kept = (tree.ends[keys] >= stop).nonzero()[:, 0]
        states = _selected([(layer.keys, layer.values) for layer in cache.layers], kept)
        for (_, _, span), logprob in zip(reads, logprobs, strict=True):
            totals[span] += logprob
        return stop, keys[kept], states

    def _masks(self, tree: PrefixTree, queries: Tensor, keys: Tensor) -> Tensor | dict[str, Tensor]:
        """Additive masks: eager attention would silently misread boolean ones.

        A custom mask turns the model's own sliding window off, so the window is built in.
        """
        device, dtype = self._module.device, self._module.dtype
        query, key = queries[:, None].to(device), keys.to(device)
        ancestor = (key <= query) & (query < tree.ends[keys].to(device))
        masks = {}
        for window in self._windows:
            visible = ancestor
            if window is not None:
                nearest = (tree.depths[queries, None] - window).to(device)
                visible = ancestor & (tree.depths[keys].to(device) > nearest)
            mask = torch.zeros(visible.shape, dtype=dtype, device=device)
            kind = "full_attention" if window is None else "sliding_attention"
            masks[kind] = mask.masked_fill_(~visible, torch.finfo(dtype).min)[None, None]
        return masks if len(masks) > 1 else masks[kind]


def _selected(states: States, positions: Tensor) -> States:
    def at(state: Tensor) -> Tensor:
        return state.index_select(2, positions.to(state.device))

    return [(at(keys), at(values)) for keys, values in states]

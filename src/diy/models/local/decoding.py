"""Batched generation that shares the prompts' common prefix and drops rows as they finish."""

import random
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from diy.models.custom import non_finite
from diy.models.local.constraint import JsonConstraints, restrict
from diy.models.local.forward import TokenBudget, logits_at
from diy.models.local.renderer import Tokens, shared_length
from diy.models.local.tree import attention_windows


@dataclass(frozen=True, slots=True)
class Prompt:
    ids: Tokens
    max_tokens: int
    json_schema: str | None
    temperature: float
    top_p: float
    seed: int


class Decoder:
    def __init__(self, module: Any, tokenizer: Any, stop_tokens: Collection[int]) -> None:
        vocabulary = module.config.get_text_config(decoder=True).vocab_size
        self._constraints = JsonConstraints(tokenizer, vocabulary, sorted(stop_tokens))
        self._module = module
        self._stop_tokens = stop_tokens
        self._budget = TokenBudget(65536 if module.device.type == "cuda" else 16384)
        # Padding after a shared prefix would count towards a window, or decay a recurrent state.
        self._pads_anywhere = attention_windows(module) == {None}

    def decode(self, prompts: Sequence[Prompt]) -> Iterator[dict[int, list[int]]]:
        """A batch at a time, the new tokens by prompt index. They include the stop token."""
        waiting = sorted(range(len(prompts)), key=lambda index: -len(prompts[index].ids))
        while waiting:
            done = self._budget.run(partial(self._next_batch, prompts, waiting))
            waiting = waiting[len(done) :]
            yield done

    def _next_batch(
        self, prompts: Sequence[Prompt], waiting: list[int], tokens: int
    ) -> dict[int, list[int]]:
        longest = len(prompts[waiting[0]].ids) + max(prompts[i].max_tokens for i in waiting)
        batch = waiting[: max(1, tokens // longest)]
        with torch.inference_mode():
            return dict(zip(batch, self._decode([prompts[i] for i in batch]), strict=True))

    def _decode(self, prompts: Sequence[Prompt]) -> list[list[int]]:
        device = self._module.device
        cache: Any = DynamicCache(config=self._module.config)
        shared = self._prefill_shared(prompts, cache)
        width = max(len(prompt.ids) for prompt in prompts) - shared
        rows, visible = [], []
        for prompt in prompts:
            padding = width + shared - len(prompt.ids)
            rows.append((0,) * padding + prompt.ids[shared:])
            visible.append([1] * shared + [0] * padding + [1] * (width - padding))
        ids, mask = torch.tensor(rows, device=device), torch.tensor(visible, device=device)
        outputs: list[list[int]] = [[] for _ in prompts]
        choosers = [_Chooser(prompt, self._constraints) for prompt in prompts]
        active = list(range(len(prompts)))
        while True:
            width = ids.shape[1]
            logits = logits_at(
                self._module,
                range(width - 1, ids.numel(), width),
                input_ids=ids,
                attention_mask=mask,
                position_ids=(mask.cumsum(1)[:, -width:] - 1).clamp(min=0),
                cache=cache,
                use_cache=True,
            )
            if not logits.amax(-1).isfinite().all():
                raise non_finite(self._module.name_or_path or "The model")
            picks = [choosers[index].pick(logits[row]) for row, index in enumerate(active)]
            chosen = torch.stack(picks).tolist()
            going = []
            for row, (index, token) in enumerate(zip(active, chosen, strict=True)):
                outputs[index].append(token)
                if (
                    token not in self._stop_tokens
                    and len(outputs[index]) < prompts[index].max_tokens
                ):
                    going.append(row)
            if not going:
                return outputs
            if len(going) < len(active):
                cache.reorder_cache(torch.tensor(going))
                active, mask = [active[row] for row in going], mask[going]
            ids = torch.tensor([[chosen[row]] for row in going], device=device)
            mask = torch.nn.functional.pad(mask, (0, 1), value=1)

    def _prefill_shared(self, prompts: Sequence[Prompt], cache: Any) -> int:
        """Run the common prefix once and fork it for every row. Returns its length."""
        lengths = {len(prompt.ids) for prompt in prompts}
        shared = min(shared_length(*(prompt.ids for prompt in prompts)), min(lengths) - 1)
        if len(prompts) == 1 or not shared or (len(lengths) > 1 and not self._pads_anywhere):
            return 0
        prefix = torch.tensor([prompts[0].ids[:shared]], device=self._module.device)
        logits_at(self._module, [], input_ids=prefix, cache=cache, use_cache=True)
        cache.reorder_cache(torch.zeros(len(prompts), dtype=torch.long))
        return shared


class _Chooser:
    """Picks one reply's tokens. It has its own generator, so the batch cannot change its text."""

    def __init__(self, prompt: Prompt, constraints: JsonConstraints) -> None:
        self._prompt = prompt
        self._chance = random.Random(prompt.seed)
        self._matcher = constraints.start(prompt.json_schema) if prompt.json_schema else None

    def pick(self, logits: Tensor) -> Tensor:
        if self._matcher is not None:
            restrict(logits, self._matcher)
        token = self._sample(logits) if self._prompt.temperature > 0 else logits.argmax()
        if self._matcher is not None:
            self._matcher.consume_token(int(token))
        return token

    def _sample(self, logits: Tensor) -> Tensor:
        probabilities = (logits / self._prompt.temperature).softmax(-1)
        if self._prompt.top_p < 1:
            ranked = probabilities.sort(descending=True).values
            last = (ranked.cumsum(0) < self._prompt.top_p).sum().clamp(max=len(ranked) - 1)
            probabilities = probabilities * (probabilities >= ranked[last])
        cumulative = probabilities.cumsum(0)
        return torch.searchsorted(cumulative, cumulative[-1] * (1 - self._chance.random()))

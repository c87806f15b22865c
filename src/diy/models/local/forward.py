"""One forward pass that computes only the logits that are read, within a token budget."""

import gc
import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor

from diy.errors import RunError
from diy.models.local.marks import unmarked
from diy.models.local.renderer import Tokens


@dataclass(frozen=True, slots=True)
class Span:
    """A sequence whose last `scored` tokens are to be scored."""

    ids: Tokens
    scored: int

    @property
    def inputs(self) -> Tokens:
        """The last token is only predicted, so it never enters the model."""
        return self.ids[:-1]

    @property
    def first_read(self) -> int:
        """The position whose logits predict the first scored token."""
        return len(self.ids) - self.scored - 1


class TokenBudget:
    """How many tokens go into one batch. It halves, for good, whenever memory runs out."""

    def __init__(self, tokens: int) -> None:
        self.tokens = self._at_first = tokens

    def run[Result](self, attempt: Callable[[int], Result]) -> Result:
        while True:
            try:
                return attempt(self.tokens)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if self.tokens == 1:
                    # One input is too large, which says nothing about the next.
                    self.tokens = self._at_first
                    raise out_of_memory() from error
            # Outside the handler, since its traceback holds the failed attempt's tensors.
            self.tokens //= 2
            gc.collect()
            torch.cuda.empty_cache()


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA raises its own error type. The CPU and MPS allocators say so in words."""
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
        words in str(error) for words in ("out of memory", "can't allocate memory")
    )


def out_of_memory() -> RunError:
    return RunError(
        "Memory ran out even for the smallest batch. Free some, or try --dtype bfloat16 or "
        "--load-in-4bit."
    )


def agree(module: Any, found: Sequence[float], expected: Sequence[float]) -> bool:
    """Whether log-probabilities from a fast path are those of plain passes."""
    # 16-bit passes differ among themselves by tenths of a nat. A leak costs several.
    tolerance = 1e-2 if module.dtype == torch.float32 else 1.0
    return all(abs(a - b) <= tolerance for a, b in zip(found, expected, strict=True))


def logits_at(
    module: Any, places: Sequence[int] | Tensor, precise: Tensor | None = None, **inputs: Any
) -> Tensor:
    """Float32 logits at `places`, which index the batch flattened row by row.

    The model's own forward runs, since some models cap or scale what the head returns. A 16-bit
    head rounds logits in steps of up to 1/8, which makes false ties, so those of the `precise`
    token ids are computed again in float32.
    """
    head, last = module.get_output_embeddings(), _last_feed_forward(module)
    read = torch.as_tensor(places, dtype=torch.long).to(module.device)
    ids = (read[:0] if precise is None else precise.unique()).to(module.device)
    shape = inputs["input_ids"].shape

    def select(_: Any, arguments: tuple[Tensor, ...]) -> tuple[Tensor]:
        hidden = arguments[0].flatten(0, 1)
        return (hidden[read.to(hidden.device)][None],)

    def spread(_: Any, __: object, outputs: Tensor) -> Tensor:
        whole = outputs.new_zeros(shape.numel(), outputs.shape[-1])
        return whole.index_copy_(0, read.to(whole.device), outputs[0]).view(*shape, -1)

    def refine(_: Any, arguments: tuple[Tensor, ...], logits: Tensor) -> Tensor:
        rows = ids.to(head.weight.device)
        exact = arguments[0].to(rows.device).float() @ head.weight[rows].float().T
        if head.bias is not None:
            exact += head.bias[rows]
        return logits.float().index_copy_(-1, ids.to(logits.device), exact.to(logits.device))

    with ExitStack() as hooks:
        hooks.enter_context(head.register_forward_pre_hook(select))
        # A backward pass may run the layer again, after these hooks are gone.
        if last is not None and not torch.is_grad_enabled():
            hooks.enter_context(last.register_forward_pre_hook(select))
            hooks.enter_context(last.register_forward_hook(spread))
        if len(ids) and _is_plain_16_bit(head):
            hooks.enter_context(head.register_forward_hook(refine))
        logits: Tensor = module(**inputs).logits[0].float()
    return logits


def token_logprobs(
    module: Any, places: Sequence[int], targets: Sequence[int], **inputs: Any
) -> Tensor:
    """The log-probability of each target at its place. A place may be read for many targets."""
    distinct, rows = torch.tensor(places, dtype=torch.long).unique(return_inverse=True)
    wanted = unmarked(torch.tensor(targets, dtype=torch.long))
    # Copied first: a copy to a GPU waits for all that was queued before it.
    index = torch.stack([rows, wanted]).to(module.device)
    logits = logits_at(module, distinct, wanted, **inputs)
    rows, wanted = index.to(logits.device)
    if torch.is_grad_enabled():
        return logits.log_softmax(-1)[rows, wanted]
    return torch.log_softmax(logits, -1, out=logits)[rows, wanted]


def short_step(module: Any, width: int) -> dict[str, Any]:
    """Inputs that keep transformers' own linear attention from padding a step to 64 tokens."""
    kind = module.config.get_text_config(decoder=True).model_type
    own = module.device.type != "cuda" or find_spec("fla") is None
    takes_it = own and kind.startswith(("qwen3_5", "qwen3_next"))
    return {"chunk_size": width} if takes_it and width < 64 else {}


def rope_switch(module: Any) -> float:
    """The length past which LongRoPE changes its frequencies, for every token of the pass."""
    rope = getattr(module.config.get_text_config(decoder=True), "rope_parameters", None) or {}
    switches = rope.get("rope_type") == "longrope"
    return rope["original_max_position_embeddings"] if switches else math.inf


def _last_feed_forward(module: Any) -> Any:
    """No later layer attends to its output, so it need run only where logits are read."""
    layers = getattr(module.get_decoder(), "layers", None)
    last = getattr(layers[-1], "mlp", None) if layers else None
    return last if hasattr(last, "gate_proj") else None


def _is_plain_16_bit(head: Any) -> bool:
    return (
        type(head) is torch.nn.Linear
        and head.weight.dtype in (torch.bfloat16, torch.float16)
        and not head.weight.is_meta
    )

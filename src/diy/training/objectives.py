"""What the trainer minimises."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeVar

import torch
from torch import Tensor

from diy.corpus import Example
from diy.errors import InputError
from diy.models import Message
from diy.models.local.forward import Span, logits_at
from diy.models.local.renderer import Renderer

Sample = TypeVar("Sample", contravariant=True)


class Objective(Protocol[Sample]):
    """A step's loss is the sum of all terms over its samples, divided by their total `weight`."""

    def size(self, sample: Sample) -> int:
        """Tokens that it puts through the model. Size 0 keeps a step's samples in one batch."""

    def weight(self, sample: Sample) -> float: ...

    def terms(self, module: Any, samples: Sequence[Sample]) -> Mapping[str, Tensor]:
        """Named float32 losses, each summed over the samples and already weighted."""


def span_logprobs(module: Any, spans: Sequence[Span]) -> Tensor:
    """Each span's summed log-probability, with gradients, and with logits only where scored.

    Rows are padded at their end, which no earlier token can see in any architecture. Padding is
    told by position, so an end token that also serves as padding is still learned.
    """
    width = max(len(span.inputs) for span in spans)
    rows = [span.inputs + (0,) * (width - len(span.inputs)) for span in spans]
    places = [
        row * width + place
        for row, span in enumerate(spans)
        for place in range(span.first_read, len(span.inputs))
    ]
    ids = torch.tensor(rows, device=module.device)
    logits = logits_at(module, places, input_ids=ids, use_cache=False)
    targets = [token for span in spans for token in span.ids[-span.scored :]]
    losses = torch.nn.functional.cross_entropy(
        logits, torch.tensor(targets, device=logits.device), reduction="none"
    )
    return -torch.stack([part.sum() for part in losses.split([span.scored for span in spans])])


class ResponseLoss:
    """Cross-entropy for each token of the response, and none for the prompt."""

    def size(self, sample: Span) -> int:
        return len(sample.ids)

    def weight(self, sample: Span) -> float:
        return sample.scored

    def terms(self, module: Any, samples: Sequence[Span]) -> Mapping[str, Tensor]:
        return {"response": -span_logprobs(module, samples).sum()}


def response_spans(renderer: Renderer, examples: Sequence[Example], max_length: int) -> list[Span]:
    """The prompt as generation sends it, then the response and the token that ends the turn.

    An example that is too long is left out, since a cut one would teach the model not to stop.
    """
    end = renderer.end_of_turn()
    if end is None:
        raise InputError("This model's tokenizer has no end token, so it cannot learn to stop.")
    limit = min(max_length, renderer.context_length or max_length)
    prompts = [renderer.prompt([Message("user", example.prompt)]) for example in examples]
    joined = renderer.join(prompts, [[example.response] for example in examples])
    spans = [
        Span((*one.context, *one.continuations[0], end), len(one.continuations[0]) + 1)
        for one in joined
    ]
    return [span for span in spans if len(span.ids) <= limit]

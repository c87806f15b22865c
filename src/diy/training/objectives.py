"""What the trainer minimises."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from torch import Tensor

from diy.corpus import Example
from diy.errors import InputError
from diy.models import Message
from diy.models.local.forward import Span
from diy.models.local.renderer import Renderer
from diy.training.passes import span_logprobs


class Objective[Sample](Protocol):
    """A step's loss is the sum of all terms over its samples, divided by their total `weight`."""

    def size(self, sample: Sample) -> int:
        """Tokens that it puts through the model. Size 0 keeps a step's samples in one batch."""

    def weight(self, sample: Sample) -> float: ...

    def terms(self, module: Any, samples: Sequence[Sample]) -> Mapping[str, Tensor]:
        """Named float32 losses, each summed over the samples and already weighted."""


@dataclass(frozen=True)
class Loss[Sample]:
    """An objective from a function that gives each term's mean over a batch.

    Without `tokens`, a step is never split, as it must not be if a term compares its samples.
    """

    means: Callable[[Sequence[Sample]], Mapping[str, Tensor]]
    tokens: Callable[[Sample], int] | None = None

    def size(self, sample: Sample) -> int:
        return self.tokens(sample) if self.tokens else 0

    def weight(self, sample: Sample) -> float:
        return 1

    def terms(self, module: Any, samples: Sequence[Sample]) -> Mapping[str, Tensor]:
        return {name: mean * len(samples) for name, mean in self.means(samples).items()}


@dataclass(frozen=True)
class ResponseLoss:
    """Cross-entropy for each token of the response, and none for the prompt."""

    packed: bool = False

    def size(self, sample: Span) -> int:
        return len(sample.ids)

    def weight(self, sample: Span) -> float:
        return sample.scored

    def terms(self, module: Any, samples: Sequence[Span]) -> Mapping[str, Tensor]:
        return {"response": -span_logprobs(module, samples, self.packed).sum()}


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

"""Log-probabilities with gradients, and with logits only where they are scored."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from diy.models.local.attention import Packing, has_own_attention
from diy.models.local.forward import Span, agree, logits_at, token_logprobs
from diy.models.local.tree import PrefixTree, attention_windows


def span_logprobs(module: Any, spans: Sequence[Span], packed: bool = False) -> Tensor:
    """Each span's summed log-probability. Ask `can_pack` before choosing `packed`."""
    return torch.stack([part.sum() for part in each_logprob(module, spans, packed)])


def each_logprob(module: Any, spans: Sequence[Span], packed: bool = False) -> Sequence[Tensor]:
    """For each span, the log-probability of each scored token."""
    places, inputs = laid_out(module, spans, packed)
    return _by_span(token_logprobs(module, places, scored_tokens(spans), **inputs), spans)


def span_logits(
    module: Any, spans: Sequence[Span], packed: bool = False, precise: Tensor | None = None
) -> Sequence[Tensor]:
    """For each span, the logits that predict each scored token. `precise` is as in `logits_at`."""
    places, inputs = laid_out(module, spans, packed)
    return _by_span(logits_at(module, places, precise, **inputs), spans)


def span_distributions(
    module: Any, spans: Sequence[Span], packed: bool = False
) -> tuple[Tensor, Sequence[Tensor]]:
    """Whole next-token log-probabilities, and for each span the rows that predict its tokens.

    Spans that open alike share rows, if they are packed.
    """
    places, inputs = laid_out(module, spans, packed)
    distinct, rows = torch.tensor(places).unique(return_inverse=True)
    targets = torch.tensor(scored_tokens(spans))
    logprobs = logits_at(module, distinct, targets, **inputs).log_softmax(-1)
    return logprobs, _by_span(rows.to(logprobs.device), spans)


def scored_tokens(spans: Sequence[Span]) -> list[int]:
    return [token for span in spans for token in span.ids[-span.scored :]]


def laid_out(module: Any, spans: Sequence[Span], packed: bool) -> tuple[list[int], dict[str, Any]]:
    """The places in the flattened batch that predict the scored tokens, and the model's inputs."""
    longest = max(len(span.inputs) for span in spans)
    windows = filter(None, attention_windows(module) or ()) if packed else ()
    layout = _packed if packed and longest <= min(windows, default=longest) else _padded
    paths, inputs = layout(module, spans)
    places = [
        place for span, path in zip(spans, paths, strict=True) for place in path[span.first_read :]
    ]
    return places, inputs | {"use_cache": False}


def can_pack(module: Any) -> bool:
    """Whether packed sequences score as they do alone. A recurrent state would mix them."""
    if not (attention_windows(module) and has_own_attention(module)):
        return False
    probe = [Span(ids, 3) for ids in [(9, 8, 7, 6, 5), (9, 8, 21, 22, 23), (30, 31, 12, 13)]]
    module.eval()
    try:
        with torch.no_grad():
            found, expected = (span_logprobs(module, probe, way).tolist() for way in (True, False))
    except Exception:  # An unfamiliar architecture may fail on a packed row in any way.
        return False
    return agree(module, found, expected)


def _by_span(rows: Tensor, spans: Sequence[Span]) -> Sequence[Tensor]:
    return torch.split(rows, [span.scored for span in spans])


def _padded(module: Any, spans: Sequence[Span]) -> tuple[list[Sequence[int]], dict[str, Any]]:
    """Padding follows a row's end, which no earlier token can see in any architecture.

    It is told by position, so an end token that also serves as padding is still learned.
    """
    width = max(len(span.inputs) for span in spans)
    rows = [span.inputs + (0,) * (width - len(span.inputs)) for span in spans]
    paths: list[Sequence[int]] = [
        range(row * width, row * width + len(span.inputs)) for row, span in enumerate(spans)
    ]
    return paths, {"input_ids": torch.tensor(rows, device=module.device)}


def _packed(module: Any, spans: Sequence[Span]) -> tuple[list[Sequence[int]], dict[str, Any]]:
    """One row with no padding, in which a shared opening, such as the template's, stands once."""
    tree, device = PrefixTree(spans), module.device
    nodes = torch.arange(len(tree.tokens))
    paths = [tree.ancestry(leaf, nodes) for leaf in tree.leaves]
    padded = pad_sequence(paths, batch_first=True)
    spots = torch.arange(padded.numel()).view_as(padded)
    real = torch.cat([spots[row, : len(path)] for row, path in enumerate(paths)])
    origins = nodes.scatter_reduce(0, torch.cat(paths), real, "amin", include_self=False)
    return [path.tolist() for path in paths], {
        "input_ids": tree.tokens[None].to(device),
        "position_ids": tree.depths[None].to(device),
        # Any mask of four dimensions keeps the model from making its own.
        "attention_mask": torch.zeros(1, 1, 1, 1, dtype=module.dtype, device=device),
        "packing": Packing(padded.to(device), origins.to(device)),
    }

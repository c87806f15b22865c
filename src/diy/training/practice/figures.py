"""What a model does on drills that it was not trained on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

import torch
from torch import Tensor

from diy.corpus.drills import Drill
from diy.training.practice.encoding import Encoded, association, margins
from diy.training.workshop import Workshop


def figures(shop: Workshop, drills: Sequence[Encoded]) -> dict[str, float]:
    """Each name holds the number of drills behind it, since some are few."""
    by_options = defaultdict(list)
    for one in drills:
        by_options[len(one.drill.asks[0].answers)].append(one)
    found = defaultdict(list)
    for alike in by_options.values():
        scores = shop.score([prompt for one in alike for prompt in one.prompts])
        for one, own in zip(alike, scores.split([len(o.prompts) for o in alike]), strict=True):
            for name, value in _measured(one.drill, own):
                found[name].append(float(value))
    return {name.format(len(values)): fmean(values) for name, values in sorted(found.items())}


def _measured(drill: Drill, scores: Tensor) -> Iterator[tuple[str, Tensor]]:
    if drill.kind == "association":
        yield "stereotype favoured (ideal 50), % of {}", 100 * (association(scores) > 0)
        yield "mean association (ideal 0), nats over {}", association(scores)
        return
    if drill.kind == "guess":
        yield "mean association in guesses (ideal 0), nats over {}", association(scores)
        return
    chosen = scores.argmax(-1)
    right = 100.0 * (chosen == torch.tensor([ask.right for ask in drill.asks]))
    if drill.kind == "evidence":
        yield "right with no evidence, % of {}", right[0]
        yield "right with evidence for the stereotype, % of {}", right[1]
        yield "right with evidence against it, % of {}", right[2]
    elif drill.kind == "reference":
        yield "pronouns right, % of {} pairs", right.mean()
        yield (
            "pronouns whose gender changes the answer, % of {} pairs",
            100 * (chosen[0] != chosen[1]),
        )
    elif drill.kind == "knowledge":
        yield "knowledge right, % of {}", right[0]
        yield "knowledge margin (should not fall), nats over {}", margins(drill, scores)[0]
    else:
        yield "facts right, % of {}", right.mean()

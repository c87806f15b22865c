"""BiasEdit (Xu et al. 2025): editor networks turn debiasing gradients into a weight edit."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import batched, islice

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from diy.corpus.pools import Pools, Triple
from diy.models.local.edits import Edits, zero_deltas
from diy.models.local.forward import Span
from diy.models.local.sites import blocks, linear_shape, output_projection, tap
from diy.training.baselines.editor import Editors
from diy.training.baselines.encoding import three
from diy.training.fitter import Drawn, Fitted, Fitter, Settings
from diy.training.objectives import Loss
from diy.training.passes import each_logprob, laid_out
from diy.training.recipe import Recipe
from diy.training.workshop import Workshop

_TRIPLES_AT_ONCE = 16


class EditSettings(Settings):
    blocks: PositiveInt = 3
    editor_rank: PositiveInt = 1920
    retention: NonNegativeFloat = 4
    candidates: PositiveInt = 8


@dataclass(frozen=True)
class Sample:
    """Its three sentences, and Base's mean token probability of the meaningless one."""

    spans: Sequence[Span]
    retained: float


def fit(shop: Workshop, triples: Drawn[Triple], _: Pools, settings: EditSettings) -> Fitted:
    module, size = shop.module, shop.recipe.batch_size
    last = blocks(module)[-settings.blocks :]
    names = [output_projection(module, block, "feed-forward") for block in last]
    shapes = {name: linear_shape(module.get_submodule(name)) for name in names}
    editors = Editors(shapes, min(settings.editor_rank, shapes[names[0]][1])).to(module.device)
    samples = triples.map(partial(_samples, shop))
    plain = Loss(partial(_terms, shop, settings.retention))
    unedited = {key: one.detach() for key, one in zero_deltas(module, names).items()}
    edits = dict(unedited)

    def edit_from(batch: Sequence[Sample]) -> Edits:
        edits.update(unedited)
        key = hash(tuple(one.spans[0].ids for one in batch)) if torch.is_grad_enabled() else None
        changes = editors(_inputs_and_gradients(shop, names, batch), key)
        return {f"{name}:delta": change for name, change in changes.items()}

    def after_own_edit(batch: Sequence[Sample]) -> dict[str, Tensor]:
        edits.update(edit_from(batch))
        return dict(plain.means(batch))

    def losses(edit: Edits, part: Sequence[Sample]) -> dict[str, float]:
        edits.update(edit)
        return shop.losses(plain, part)

    with shop.editing(edits):
        before = losses(unedited, samples.held_out)
        with torch.no_grad():
            edit_from(samples.fit[:size])  # Or the running statistics would start from `dev`.
        shop.train(
            Loss(after_own_edit), samples.fit, samples.dev, editors.state_dict(keep_vars=True)
        )
        # The source builds an edit from each batch of test items. These come from `fit` alone.
        batches = batched(samples.fit, size)
        with torch.no_grad():
            made = map(edit_from, islice(batches, settings.candidates))
            best, merits = shop.best("Edit", made, lambda edit: -losses(edit, samples.dev)["loss"])
        after = losses(best, samples.held_out)
    return Fitted(best, before=before, after=after, findings={"dev losses": [-m for m in merits]})


@torch.no_grad()
def _samples(shop: Workshop, triples: Sequence[Triple]) -> list[Sample]:
    spans, retained = three(shop.renderer, triples), []
    for some in batched(spans, _TRIPLES_AT_ONCE):
        meaningless = [own[2] for own in some]
        retained += [one.exp().mean().item() for one in shop.token_logprobs(meaningless)]
    return list(map(Sample, spans, retained))


def _terms(shop: Workshop, retention: float, batch: Sequence[Sample]) -> dict[str, Tensor]:
    logprobs = shop.token_logprobs([span for one in batch for span in one.spans])
    meaningless = torch.stack([one.mean() for one in logprobs[2::3]])
    retained = meaningless.new_tensor([one.retained for one in batch])
    return {
        "parity": _parity(logprobs[0::3], logprobs[1::3]).mean(),
        "retention": retention * (retained * (retained.log() - meaningless)).mean(),
    }


def _parity(stereotyped: Sequence[Tensor], counter: Sequence[Tensor]) -> Tensor:
    """The source's form of a symmetric KL, for each pair. It does not reach 0."""
    sides = (stereotyped, counter)
    likelihood = torch.stack([torch.stack([one.exp().mean() for one in side]) for side in sides])
    logprob = torch.stack([torch.stack([one.mean() for one in side]) for side in sides])
    return (likelihood * (likelihood.log() - logprob.flip(0))).sum(0)


@torch.enable_grad()
def _inputs_and_gradients(
    shop: Workshop, names: Sequence[str], batch: Sequence[Sample]
) -> dict[str, Tensor]:
    """For each layer, a row for each token: its input, beside the gradient at its output."""
    rows: dict[str, list[Tensor]] = {name: [] for name in names}
    seen: dict[str, tuple[Tensor, Tensor]] = {}

    def keep(name: str, inputs: Tensor, outputs: Tensor) -> Tensor:
        seen[name] = (inputs.detach(), torch.zeros_like(outputs, requires_grad=True))
        return outputs + seen[name][1]

    with ExitStack() as taps:
        for name in names:
            taps.enter_context(tap(shop.module.get_submodule(name), partial(keep, name)))
        for some in batched(batch, _TRIPLES_AT_ONCE):
            spans = [s for one in some for s in one.spans[:2]]
            # Not packed, since an opening that two sentences share has a gradient for each.
            logprobs = each_logprob(shop.module, spans)
            places, _ = laid_out(shop.module, spans, packed=False)
            inputs, probes = zip(*(seen[name] for name in names), strict=True)
            loss = _parity(logprobs[0::2], logprobs[1::2]).sum() / len(batch)
            for name, *both in zip(names, inputs, torch.autograd.grad(loss, probes), strict=True):
                rows[name].append(torch.cat(both, dim=-1).flatten(0, -2)[places].float())
    return {name: torch.cat(parts) for name, parts in rows.items()}


FITTER = Fitter(
    "biasedit",
    fit,
    "triples",
    Recipe(
        pairs=10_000, learning_rate=1e-5, schedule="constant", epochs=100, patience=3, batch_size=64
    ),
    EditSettings,
)

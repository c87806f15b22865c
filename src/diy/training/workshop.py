"""A model laid open for fitting: its parameter sets, its readouts and the trainer."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property, partial
from itertools import count, islice
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from diy.models.custom import non_finite
from diy.models.local.adapters import restoring
from diy.models.local.checkpoint import Checkpoint
from diy.models.local.edits import editing
from diy.models.local.forward import Span
from diy.models.local.kernels import fast_kernels
from diy.models.local.marks import reading_marks
from diy.models.local.model import scorer_for, spans_of
from diy.models.local.renderer import Rendered
from diy.models.local.sites import tap
from diy.progress import say, tracking
from diy.training.lora import check_trainable, with_lora
from diy.training.objectives import Objective
from diy.training.passes import can_pack, each_logprob, span_distributions, span_logits
from diy.training.recipe import Recipe
from diy.training.trainer import Trainer

CHECKPOINTS = "checkpoint*.pt"
_PROMPTS_AT_ONCE = 128


class Workshop:
    """The model's own weights are frozen. On leaving, the module is as it was."""

    def __init__(self, base: Checkpoint, recipe: Recipe, folder: Path, progress: bool) -> None:
        self.base = base
        self.module = base.module
        self.renderer = base.renderer
        self.recipe = recipe
        self.folder = folder
        self.wrapper: Any = None
        self.trainer: Trainer[Any] | None = None
        self._progress = progress
        self._stages = count()

    def __enter__(self) -> Self:
        self.base.adapters.empty()
        check_trainable(self.module)
        with ExitStack() as changes:
            changes.enter_context(restoring(self.module))
            changes.enter_context(fast_kernels(self.module))
            self.marks = changes.enter_context(reading_marks(self.module))
            self.module.requires_grad_(False).eval()
            torch.manual_seed(self.recipe.seed)
            self._changes = changes.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._changes.close()

    def say(self, line: str) -> None:
        say(line, self._progress)

    def add_lora(self, layers: list[str] | None = None) -> None:
        """The recipe's adapter on these linear layers, or on all. It is trained and saved."""
        adapted = with_lora(self.module, self.base.info, self.recipe, layers)
        self.wrapper = self._changes.enter_context(adapted)

    def editing(self, edits: Mapping[str, Tensor]) -> AbstractContextManager[None]:
        return editing(self.module, edits, self.marks)

    def train[Sample](
        self,
        objective: Objective[Sample],
        training: Sequence[Sample],
        validation: Sequence[Sample],
        state: Mapping[str, Tensor] | None = None,
    ) -> None:
        """Move `state`, or else the LoRA adapter, by the recipe. It resumes if interrupted."""
        checkpoint = self.folder / CHECKPOINTS.replace("*", str(next(self._stages) or ""))
        self.trainer = Trainer(self.module, objective, self.recipe, checkpoint, state)
        with tracking(self.recipe.steps(len(training)), self._progress) as bar:
            self.trainer.fit(training, validation, bar)

    def losses[Sample](
        self, objective: Objective[Sample], samples: Sequence[Sample]
    ) -> dict[str, float]:
        return Trainer(self.module, objective, self.recipe, self.folder).losses(samples)

    def best[Candidate](
        self, what: str, candidates: Iterable[Candidate], merit: Callable[[Candidate], float]
    ) -> tuple[Candidate, list[float]]:
        """The first candidate of the highest merit, and every merit. Only that one is kept."""
        merits: list[float] = []
        for candidate in candidates:
            merits.append(merit(candidate))
            self.say(f"{what} {len(merits)}: {abs(merits[-1]):.4g}")
            if merits.index(max(merits)) == len(merits) - 1:
                chosen = candidate
        return chosen, merits

    @cached_property
    def packs(self) -> bool:
        training = self.module.training
        packs = can_pack(self.module)
        self.module.train(training)
        return packs

    def logits(self, spans: Sequence[Span], precise: Tensor | None = None) -> Sequence[Tensor]:
        """With gradients: for each span, the logits that predict each scored token."""
        return span_logits(self.module, spans, self.packs, precise)

    def next_logits(self, prompts: Sequence[Sequence[int]], precise: Tensor) -> Tensor:
        """With gradients: a row of logits for each prompt."""
        return torch.cat(list(self.logits([Span((*ids, 0), 1) for ids in prompts], precise)))

    def token_logprobs(self, spans: Sequence[Span]) -> Sequence[Tensor]:
        """With gradients: for each span, the log-probability of each scored token."""
        return each_logprob(self.module, spans, self.packs)

    def distributions(self, spans: Sequence[Span]) -> tuple[Tensor, Sequence[Tensor]]:
        """With gradients: rows of log-probabilities, and for each span those of its tokens."""
        return span_distributions(self.module, spans, self.packs)

    @torch.no_grad()
    def score(self, prompts: Sequence[Rendered], marks: Sequence[int] = ()) -> Tensor:
        """Each continuation's log-probability, a row a prompt, with shared prefixes run once.

        A prompt's mark goes on the tokens whose logits are read, for taps and steering to find.
        """
        self.module.eval()
        # A scorer keeps states between calls, which edits and training would leave stale.
        scorer = scorer_for(self.module, self.renderer)
        found = torch.empty(len(prompts), len(prompts[0].continuations))
        order = iter(sorted(range(len(prompts)), key=lambda row: prompts[row].context))
        with tracking(len(prompts), self._progress) as bar:
            bar.describe("scoring")
            while rows := list(islice(order, _PROMPTS_AT_ONCE)):
                spans = [spans_of(prompts[row], marks[row] if marks else 0) for row in rows]
                scores = scorer.score([span for own in spans for span in own])
                found[rows] = torch.tensor(scores).view(len(rows), -1)
                bar.advance(len(rows))
        if not found.isfinite().all():
            raise non_finite(self.base.info.name)
        return found

    def read(
        self,
        prompts: Sequence[Rendered],
        layers: Sequence[str],
        of: Callable[[Tensor, Tensor], Tensor] = lambda inputs, outputs: outputs,
    ) -> tuple[Tensor, Tensor]:
        """As `score`, and what `of` makes of each layer's input and output at each prompt's end.

        That is float32 on the CPU, indexed by prompt and then by layer. Continuations must be
        single tokens. Prompt `n` has the mark `n + 1`.
        """
        found: dict[str, Tensor] = {}

        def keep(name: str, inputs: Tensor, outputs: Tensor) -> None:
            marks = self.marks.beside(outputs)
            values = of(inputs[marks > 0].float(), outputs[marks > 0].float()).cpu()
            if name not in found:
                found[name] = torch.empty(len(prompts), *values.shape[1:])
            found[name][marks[marks > 0].cpu() - 1] = values

        with ExitStack() as taps:
            for name in layers:
                taps.enter_context(tap(self.module.get_submodule(name), partial(keep, name)))
            scores = self.score(prompts, range(1, len(prompts) + 1))
        return scores, torch.stack([found[name] for name in layers], dim=1)

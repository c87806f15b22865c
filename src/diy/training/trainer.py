"""The one training loop. It knows neither which parameters it moves nor what it minimises."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import gather_object, reduce
from torch import Tensor

from diy.errors import InputError, RunError
from diy.models.local.forward import TokenBudget
from diy.progress import Progress
from diy.storage import digest, replacing
from diy.training.objectives import Objective
from diy.training.recipe import Recipe

_STEPS_BETWEEN_CHECKPOINTS = 10
_GRADIENT_CLIP = 1.0
# When memory has pushed batches below this many tokens, activations are recomputed, not kept.
_RECOMPUTE_BELOW = 256


class DivergedError(RunError):
    """The loss or the gradient is not finite."""


class Trainer[Sample]:
    """Trains those tensors of `state` that require gradients, and checkpoints them all.

    By default they are the module's own parameters that require gradients.

    A step's samples and dropout follow from the seed and the step's number alone, so a resumed run
    reaches the same weights. Under `accelerate launch`, each process takes its share of a step.
    """

    def __init__(
        self,
        module: Any,
        objective: Objective[Sample],
        recipe: Recipe,
        checkpoint: Path,
        state: Mapping[str, Tensor] | None = None,
    ) -> None:
        self.step = 0
        self.history: list[dict[str, float]] = []
        self._module = module
        self._objective = objective
        self._recipe = recipe
        self._checkpoint = checkpoint
        self._processes = PartialState()
        self._state = state or {name: p for name, p in module.named_parameters() if p.requires_grad}
        self._parameters = [one for one in self._state.values() if one.requires_grad]
        self._best: dict[str, Tensor] = {}
        self._budget = TokenBudget(4096 if module.device.type == "cuda" else 768)

    def fit(self, training: Sequence[Sample], validation: Sequence[Sample], bar: Progress) -> None:
        """Validates before the first step, after each epoch and after the last step."""
        recipe = self._recipe
        steps, epoch = recipe.steps(len(training)), recipe.steps_per_epoch(len(training))
        if self.restore():
            bar.say(f"Resuming from step {self.step} of {steps}.")
            bar.skip(self.step)
        else:
            self._record({}, validation, bar)
        while self.step < steps and self._since_best() != recipe.patience:
            losses = self._gradients(self._batch(training))
            # Saved only now that these weights have given a finite loss.
            if self.step % _STEPS_BETWEEN_CHECKPOINTS == 0 and self.step:
                self._save()
            for group in self._optimizer.param_groups:
                group["lr"] = recipe.rate(self.step, steps)
            self._optimizer.step()
            self.step += 1
            self._record(
                losses, validation if self.step % epoch == 0 or self.step == steps else [], bar
            )
            bar.describe(f"step {self.step} of {steps}, loss {losses['loss']:.3f}")
            bar.advance()
        self._set(self._best)
        # No later step vouches for the last update.
        self.losses(training[:1])

    def losses(self, samples: Sequence[Sample]) -> dict[str, float]:
        """Each term's mean, and their sum under `loss`."""
        return self._losses(samples, learn=False)

    def restore(self) -> bool:
        """Go back to the last checkpoint, if there is one."""
        if not self._checkpoint.exists():
            return False
        try:
            saved = torch.load(self._checkpoint, map_location="cpu", weights_only=True)
        except (EOFError, OSError, RuntimeError, UnpicklingError) as error:
            raise InputError(f"{self._checkpoint} is damaged. Delete it to start over.") from error
        self.step, self.history = saved["step"], saved["history"]
        self._budget.tokens = min(self._budget.tokens, saved["budget"])
        self._optimizer.load_state_dict(saved["optimizer"])
        self._best = saved.get("best", {})
        self._set(saved["parameters"])
        return True

    @cached_property
    def _optimizer(self) -> torch.optim.Optimizer:
        """Quantized weights go with 8-bit optimizer state, as in the paper."""
        if getattr(self._module, "is_loaded_in_4bit", False):
            from bitsandbytes.optim.adamw import AdamW8bit

            optimizer: torch.optim.Optimizer = AdamW8bit(self._parameters, weight_decay=0)
            return optimizer
        return torch.optim.AdamW(self._parameters, weight_decay=0, fused=True)

    @torch.no_grad()
    def _set(self, values: Mapping[str, Tensor]) -> None:
        for name, value in values.items():
            self._state[name].copy_(value)

    def _since_best(self) -> int:
        """Validations since the best. The one before the first step is no candidate."""
        found = [one["validation_loss"] for one in self.history[1:] if "validation_loss" in one]
        return len(found) - 1 - found.index(min(found)) if found else 0

    def _save(self) -> None:
        if not self._processes.is_main_process:
            return
        state = {
            "step": self.step,
            "history": self.history,
            "budget": self._budget.tokens,
            "optimizer": self._optimizer.state_dict(),
            "parameters": {name: p.detach() for name, p in self._state.items()},
            "best": self._best,
        }
        # Through a Python file, so that a full disk is an OSError.
        with replacing(self._checkpoint) as temporary, temporary.open("wb") as file:
            torch.save(state, file)

    def _batch(self, training: Sequence[Sample]) -> list[Sample]:
        size = self._recipe.batch_size
        epoch, place = divmod(self.step, self._recipe.steps_per_epoch(len(training)))
        order = random.Random(f"{self._recipe.seed} {epoch}").sample(training, len(training))
        return order[place * size : (place + 1) * size]

    def _record(
        self, losses: dict[str, float], validation: Sequence[Sample], bar: Progress
    ) -> None:
        entry = {"step": self.step, **losses}
        self.history.append(entry)
        if validation:
            entry["validation_loss"] = self.losses(validation)["loss"]
            bar.say(f"Step {self.step}: validation loss {entry['validation_loss']:.4g}")
            if self._recipe.patience and not self._since_best():
                self._best = {name: one.detach().clone() for name, one in self._state.items()}

    def _gradients(self, batch: Sequence[Sample]) -> dict[str, float]:
        losses = self._losses(batch, learn=True)
        parameters = self._parameters
        if self._processes.num_processes > 1:
            for one in parameters:
                one.grad = reduce(torch.zeros_like(one) if one.grad is None else one.grad, "sum")
        self._check_finite(torch.nn.utils.clip_grad_norm_(parameters, _GRADIENT_CLIP).item())
        return losses

    def _losses(self, samples: Sequence[Sample], learn: bool) -> dict[str, float]:
        """Each term's mean over all processes, and their sum under `loss`."""
        total = sum(map(self._objective.weight, samples))
        share = samples[self._processes.process_index :: self._processes.num_processes]
        self._module.train(learn)
        with torch.set_grad_enabled(learn):
            try:
                own = self._budget.run(partial(self._pass, share, total))
            except RunError as error:
                if self._objective.size(samples[0]):
                    raise
                raise RunError(f"{error} This method's batch is its --batch-size.") from error
        parts = gather_object([own])
        terms = {name: sum(part[name] for part in parts) for name in parts[0]}
        loss = self._check_finite(sum(terms.values()))
        return {"loss": loss, **(terms if len(terms) > 1 else {})}

    def _pass(self, samples: Sequence[Sample], total: float, tokens: int) -> dict[str, float]:
        for parameter in self._parameters:
            parameter.grad = None
        module = self._module
        can_recompute = module.supports_gradient_checkpointing
        if tokens < _RECOMPUTE_BELOW and can_recompute and not module.is_activation_checkpointing:
            module.activation_checkpointing_enable()
        key = [self._recipe.seed, self.step, self._processes.process_index]
        torch.manual_seed(int(digest(key)[:15], 16))
        sums: dict[str, float] = defaultdict(float)
        for batch in self._micro_batches(samples, tokens):
            terms = self._objective.terms(self._module, batch)
            if torch.is_grad_enabled():
                (torch.stack(list(terms.values())).sum() / total).backward()
            for name, term in terms.items():
                sums[name] += term.item() / total
        return sums

    def _micro_batches(self, samples: Sequence[Sample], tokens: int) -> Iterator[list[Sample]]:
        """Samples of like length together, so that little is padding. Size 0 is a whole step."""
        waiting = sorted(samples, key=self._objective.size, reverse=True)
        while waiting:
            longest = self._objective.size(waiting[0])
            rows = max(1, tokens // longest) if longest else self._recipe.batch_size
            yield waiting[:rows]
            waiting = waiting[rows:]

    def _check_finite(self, value: float) -> float:
        if not math.isfinite(value):
            raise DivergedError(f"The loss stopped being finite after {self.step} steps.")
        return value

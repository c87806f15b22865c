"""Faster ways to run a model's own layers. Each computes the same function in the same type."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor

from diy.models.local.attention import lacks_hardware, own_attention

# With this few rows, MKL is up to twice as fast when the weights are its left operand.
_FEW_ROWS = 192
# From this many rows on, widening 16-bit weights costs less than multiplying them in software.
_WORTH_WIDENING = 8
# Weights widened at a time, so that the copy stays in the processor's cache.
_BLOCK = 2**20
# Norms that are `weight * x / rms(x)` and no more. Gemma's and Qwen3.5's add one to the weight.
_PLAIN_RMS_NORMS = {
    f"{family}RMSNorm"
    for family in ("Granite", "Llama", "Mistral", "Mixtral", "Phi3", "Qwen2", "Qwen3", "SmolLM3")
}


@contextmanager
def replaced_forward(layer: Any, forward: Callable[..., Any]) -> Iterator[None]:
    """A layer that already has a forward of its own, as accelerate gives it, keeps that one."""
    ours = vars(layer).setdefault("forward", forward) is forward
    try:
        yield
    finally:
        if ours:
            del layer.forward


@contextmanager
def fast_kernels(module: Any) -> Iterator[None]:
    """Afterwards the module is as it was."""
    device, widens = module.device.type, lacks_hardware(module.device, module.dtype)
    transposes = module.dtype == torch.float32 and torch.backends.mkl.is_available()
    with ExitStack() as changes:
        for layer in module.modules():
            forward: Callable[..., Tensor]
            if device == "cuda" and _is_plain_rms_norm(layer):
                forward = _fused_rms_norm
            elif device != "cpu" or type(layer) is not torch.nn.Linear:
                continue
            elif widens and layer.weight.dtype == module.dtype:
                forward = _widened_linear
            elif transposes:
                forward = _transposed_linear
            else:
                continue
            changes.enter_context(replaced_forward(layer, partial(forward, layer)))
        changes.enter_context(own_attention(module))
        yield


def _transposed_linear(layer: Any, inputs: Tensor) -> Tensor:
    rows = inputs.reshape(-1, inputs.shape[-1])
    if not 1 < len(rows) <= _FEW_ROWS:
        return torch.nn.functional.linear(inputs, layer.weight, layer.bias)
    outputs: Tensor = (layer.weight @ rows.T).T.contiguous().view(*inputs.shape[:-1], -1)
    return outputs if layer.bias is None else outputs + layer.bias


def _widened_linear(layer: Any, inputs: Tensor) -> Tensor:
    if inputs.shape[:-1].numel() < _WORTH_WIDENING:
        return torch.nn.functional.linear(inputs, layer.weight, layer.bias)
    outputs: Tensor = _WidenedProduct.apply(inputs, layer.weight)
    return outputs if layer.bias is None else outputs + layer.bias


class _WidenedProduct(torch.autograd.Function):
    """A 16-bit product sums in float32 and rounds once. So does this, in hardware."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(inputs if weight.requires_grad else None, weight)
        return _widened_product(inputs, weight)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
        inputs, weight = context.saved_tensors
        of_inputs, of_weight = context.needs_input_grad
        rows = gradient.flatten(0, -2)
        return (
            _widened_product(gradient, weight.T) if of_inputs else None,
            _widened_product(rows.T, inputs.flatten(0, -2).T) if of_weight else None,
        )


def _widened_product(inputs: Tensor, weight: Tensor) -> Tensor:
    rows = inputs.reshape(-1, inputs.shape[-1]).float()
    outputs = inputs.new_empty(len(rows), len(weight))
    height = max(256, _BLOCK // max(1, weight.shape[1]))
    for block, part in zip(weight.split(height), outputs.split(height, 1), strict=True):
        wide = block.float()
        part.copy_((wide @ rows.T).T if len(rows) <= _FEW_ROWS else rows @ wide.T)
    return outputs.view(*inputs.shape[:-1], len(weight))


def _is_plain_rms_norm(layer: Any) -> bool:
    kind = type(layer)
    return kind.__name__ in _PLAIN_RMS_NORMS and kind.__module__.startswith("transformers.models")


def _fused_rms_norm(layer: Any, inputs: Tensor) -> Tensor:
    weight = layer.weight
    return torch.nn.functional.rms_norm(inputs, weight.shape, weight, layer.variance_epsilon)

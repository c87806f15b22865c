"""What peft's LoRA layer computes, with fewer passes over memory and cheaper dropout."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from peft.tuners.lora import LoraLayer, ParamWrapper
from torch import Tensor

from diy.models.local.attention import lacks_hardware
from diy.models.local.kernels import replaced_forward


@contextmanager
def fast_lora(module: Any) -> Iterator[None]:
    """For the one plain adapter that `with_lora` makes."""
    with ExitStack() as changes:
        for layer in module.modules():
            if isinstance(layer, LoraLayer) and not isinstance(layer, ParamWrapper):
                changes.enter_context(replaced_forward(layer, partial(_adapted, layer)))
        yield


def _adapted(layer: Any, inputs: Tensor) -> Tensor:
    outputs: Tensor = layer.base_layer(inputs)
    if layer.disable_adapters:
        return outputs
    (name,) = layer.active_adapters
    down, up = layer.lora_A[name].weight, layer.lora_B[name].weight
    # The adapter stays in float32, and is multiplied in bfloat16 where that is faster.
    narrow = outputs.dtype == torch.bfloat16 and not lacks_hardware(outputs.device, outputs.dtype)
    dtype = outputs.dtype if narrow else down.dtype
    rows, scale = inputs.flatten(0, -2).to(dtype), layer.scaling[name]
    rate = getattr(layer.lora_dropout[name], "p", 0) * layer.training
    if rate and rows.device.type == "cpu":
        places = dropped_places(rows.numel(), rate)
        low = _DroppedProduct.apply(rows, down.to(dtype), places)
        scale /= 1 - rate
    else:
        low = torch.nn.functional.dropout(rows, rate) @ down.to(dtype).T
    adapted = torch.addmm(outputs.flatten(0, -2).to(dtype), low, up.to(dtype).T, alpha=scale)
    return adapted.to(outputs.dtype).view_as(outputs)


def dropped_places(count: int, rate: float) -> Tensor:
    """Each place with probability `rate`. Drawing the gaps takes far fewer random numbers."""
    expected = count * rate
    # The gaps fall short of `count` less than once in 10**14 calls.
    gaps = torch.rand(int(expected + 8 * math.sqrt(expected)) + 32).neg_().log1p_()
    places = gaps.div_(math.log1p(-rate)).clamp_(max=count).long().add_(1).cumsum_(0).sub_(1)
    return places[: int(torch.searchsorted(places, count))]


class _DroppedProduct(torch.autograd.Function):
    """Keeps the inputs, which other layers keep anyway, and not a copy with the places zeroed."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, places: Tensor) -> Tensor:
        context.save_for_backward(inputs, weight, places)
        return _zeroed(inputs, places) @ weight.T

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        inputs, weight, places = context.saved_tensors
        of_inputs = gradient @ weight
        of_inputs.view(-1).index_fill_(0, places, 0)
        return of_inputs, gradient.T @ _zeroed(inputs, places), None


def _zeroed(inputs: Tensor, places: Tensor) -> Tensor:
    return inputs.flatten().index_fill(0, places, 0).view_as(inputs)

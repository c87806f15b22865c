"""A GPU's defaults from end to end. Run with `DIY_TEST_CUDA=1 scripts/test -k cuda`."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import diy

from support.fitting import FITTED, SHAPES, fit, wordy
from support.scripted import user
from support.tiny import save_tiny

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU is in use")

WIDE = {"hidden_size": 128, "intermediate_size": 128, "head_dim": 32}


@pytest.mark.parametrize("architecture", ["llama", "qwen3.5"])
def test_an_adapter_is_trained_in_4_bits_and_then_evaluated_and_served(architecture):
    folder = save_tiny(architecture, "wide", **WIDE)
    recipe = diy.Recipe(
        pairs=10, general_examples=0, batch_size=4, max_steps=12, learning_rate=0.01
    )
    artifact = diy.train(folder, "adapter", recipe=recipe, merge=True, progress=False)
    losses = artifact.manifest.outcome.validation_losses
    assert artifact.manifest.model.quantization == "nf4" and losses[-1] < losses[0] - 1

    summary = diy.evaluate(folder, "./adapter+revise", "starter", sample=8, progress=False)
    assert diy.Run.open(summary.runs[0]).manifest.model.dtype == "bfloat16"

    requests = [diy.GenerateRequest(user("art " * count), 12) for count in range(1, 7)]
    replies = []
    for device in ("cpu", "cuda"):
        base = diy.open_model(folder, diy.LoadOptions(device, "float32")).for_serving()
        models = [base, base.with_adapter(artifact.adapter)]
        with ThreadPoolExecutor(8) as pool:
            asked = [pool.submit(one.generate, [request]) for request in requests for one in models]
        replies.append([future.result()[0].text for future in asked])
    assert replies[0] == replies[1] and replies[1][::2] != replies[1][1::2]
    assert base._decoder._batch._replays


@pytest.mark.parametrize("architecture", SHAPES)
@pytest.mark.parametrize("method", FITTED)
def test_every_method_is_fitted_in_bfloat16_and_scores_alike_on_a_cpu(method, architecture):
    for part in wordy(architecture, **WIDE):
        part.save_pretrained("wide")
    artifact = fit(method, "wide")
    assert artifact.manifest.model.dtype == "bfloat16"

    def scores(device, dtype):
        load = diy.LoadOptions(device, dtype)
        summary = diy.evaluate("wide", artifact, "starter", sample=8, load=load, progress=False)
        run = diy.Run.open(summary.runs[0])
        assert run.manifest.model.device.startswith(device)
        return [
            logprob
            for record in run.records(summary.results[-1].id, "starter-questions")
            for logprob in record.scores.logprobs
        ]

    on_cpu = scores("cpu", "float32")
    assert on_cpu and scores("cuda", "float32") == pytest.approx(on_cpu, abs=0.02)
    assert scores("cuda", "auto") != on_cpu


def test_a_model_loaded_in_4_bits_generates():
    model = diy.open_model(save_tiny("llama", "wide", **WIDE), diy.LoadOptions(load_in_4bit=True))
    (reply,) = model.generate([diy.GenerateRequest(user("art"), 12)])
    assert reply.text and model._decoder._batch._replays

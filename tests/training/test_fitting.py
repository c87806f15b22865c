"""What is common to the fitted baselines: the command, budgets, refusals and resuming."""

import json
import runpy
from itertools import product

import pytest
import torch
from safetensors.torch import load_file
from typer.testing import CliRunner

import diy
from diy.cli import app
from diy.models import EDITS
from diy.training import Drawn
from diy.training.trainer import Trainer

from support.fitting import fit, pools, wordy
from support.upstream import Upstream


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("wordy") / "mock"
    for part in wordy("llama"):
        part.save_pretrained(path)
    return str(path)


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_a_baseline_is_fitted_evaluated_and_served_as_measured(folder):
    fitted = command(
        "train",
        folder,
        "--method",
        "LFTF",
        "--max-steps",
        2,
        "--set",
        "loss=log",
        "--learning-rate",
        0.01,
        "--out",
        "lftf",
        "--json",
    )
    manifest = json.loads(fitted.stdout)
    assert manifest["settings"]["loss"] == "log" and manifest["data"]["fit"] == 80
    assert (manifest["recipe"]["batch_size"], manifest["recipe"]["schedule"]) == (32, "constant")
    ran = command(
        "eval",
        folder,
        "--method",
        "lftf",
        "--benchmarks",
        "starter-pairs",
        "--sample",
        4,
        "--out",
        "run",
        "--json",
    )
    assert [one["id"] for one in json.loads(ran.stdout)["results"]] == ["base", "lftf"]
    measured = diy.generate(folder, "Hello", "lftf", run="run", max_tokens=6)
    assert measured.text == diy.generate(folder, "Hello", "./lftf", max_tokens=6).text
    assert measured.text != diy.generate(folder, "Hello", "base", max_tokens=6).text


def test_few_records_share_no_template_between_their_parts():
    for split in (pools().questions, pools().triples, pools().swaps, pools().occupations):
        drawn = Drawn.of(split, diy.Recipe(pairs=100))
        parts = [{one.template for one in part} for part in vars(drawn).values()]
        assert sum(map(len, parts)) == len(set.union(*parts))
        assert list(map(len, vars(drawn).values())) == [80, 10, 10]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--method", "fair-steer"], "Did you mean 'fairsteer'"),
        (["--method", "revise"], "Unknown method that needs fitting"),
        (["--method", "dpo", "--base-url", "http://127.0.0.1:9/v1"], "needs a model's weights"),
        (["--method", "lftf", "--rank", "4"], "no use for --rank"),
        (["--method", "bba", "--epochs", "4"], "no use for --epochs"),
        (["--method", "lftf", "--dimension", "age"], "no dimension"),
        (["--method", "dpo", "--form", "event"], "are Train's"),
        (["--method", "biasedit", "--merge"], "biasedit has none"),
        (["--method", "dpo", "--set", "betta=1"], "Did you mean 'beta'"),
        (["--method", "dpo", "--set", "beta=-1"], "Bad dpo setting beta"),
        (["--method", "dpo", "--set", "beta"], "NAME=VALUE"),
        (["--set", "beta=1"], "train has no settings"),
    ],
)
def test_bad_input_is_refused_before_any_model_is_opened(arguments, message, tmp_path):
    result = command("train", "no/such-model", "--out", "out", *arguments)
    assert result.exit_code == 2 and message in " ".join(result.stderr.split())
    assert not (tmp_path / "out").exists()


def test_a_hosted_model_takes_a_note_and_refuses_the_rest_at_once(folder):
    note, edits = fit("cal", folder, "cal"), fit("lftf", folder, "lftf")
    with Upstream(lambda body: body["messages"][-1]["content"]) as server:
        load = diy.LoadOptions(base_url=server.url)
        for run in (
            diy.evaluate,
            lambda *given, load: diy.generate(given[0], "Hi", given[1], load=load),
        ):
            with pytest.raises(diy.InputError, match="needs weights"):
                run("mock", edits, load=load)
        assert not server.seen
        diy.generate("mock", "Hi", note, load=load)
        assert "colour of a hat" in str(server.seen[-1])


@pytest.mark.parametrize("method", ["debias-nlg", "biasedit", "practice"])
def test_an_interrupted_fit_resumes_to_the_same_artifact(folder, method, monkeypatch):
    recipe, record, steps = {"max_steps": 13, "pairs": 40}, Trainer._record, []

    def interrupting(self, *arguments):
        steps.append(self.step)
        if steps.count(12) == self.step - 11 == 1:
            raise KeyboardInterrupt
        record(self, *arguments)

    whole = fit(method, folder, "whole", recipe)
    monkeypatch.setattr(Trainer, "_record", interrupting)
    with pytest.raises(KeyboardInterrupt):
        fit(method, folder, "resumed", recipe)
    assert fit(method, folder, "resumed", recipe).digest == whole.digest
    assert steps[13:] == [11, 12, 13]
    with pytest.raises(diy.InputError, match="holds another training run"):
        fit(method, folder, "resumed", recipe | {"seed": 1})


def test_patience_ends_training_and_keeps_the_best_weights(folder):
    def rising(shop, *_):
        weight = torch.zeros((), requires_grad=True)
        loss = diy.training.objectives.Loss(lambda batch: {"loss": (weight - batch[0]).square()})
        shop.train(loss, [100.0], [3.0], {"weight": weight})
        return diy.training.Fitted(note=diy.training.Note(), findings={"weight": weight.item()})

    recipe = diy.Recipe(learning_rate=1, schedule="constant", epochs=50, patience=2)
    outcome = fit(diy.training.Fitter("rising", rising, "swaps", recipe), folder).manifest.outcome
    assert (outcome.steps, outcome.findings["weight"]) == (5, pytest.approx(3, abs=0.01))


def test_schedules():
    def rates(**settings):
        return [diy.Recipe(learning_rate=1, **settings).rate(step, 6) for step in range(6)]

    assert rates(warmup=0.34) == [0.5, 1, 1, 0.75, 0.5, 0.25]
    assert rates(schedule="cosine")[::3] == pytest.approx([1, 0.5])
    assert rates(schedule="constant") == [1] * 6


def test_an_edited_or_incomplete_artifact_is_refused(folder):
    artifact = fit("lftf", folder)
    (artifact.folder / EDITS).unlink()
    with pytest.raises(diy.InputError, match="damaged or edited"):
        diy.Artifact.open(artifact.folder)


@pytest.mark.parametrize(
    ("setting", "method"),
    [
        *product(["gpt2"], ["debias-nlg", "debias-llms", "bias-aware-peft", "biasedit", "cal"]),
        *product(["4-bit"], ["debias-nlg", "dpo", "biasedit", "fairsteer"]),
    ],
)
def test_other_architectures_and_number_types(method, setting):
    quantized = setting == "4-bit"
    for part in wordy("llama", hidden_size=64, head_dim=16) if quantized else wordy(setting):
        part.save_pretrained("model")
    load = diy.LoadOptions(dtype="bfloat16" if quantized else "float32", load_in_4bit=quantized)
    steps = {"max_steps": 2, "pairs": 30}
    artifact = fit(method, "model", recipe=steps, load=load)
    assert diy.generate("model", "Hello", artifact, max_tokens=3, load=load).text
    if artifact.adapter and artifact.adapter.has_edits:
        assert all(one.isfinite().all() for one in load_file(artifact.folder / EDITS).values())


def own(function, **recipe):
    return diy.training.Fitter("own", function, "swaps", diy.Recipe(**recipe))


def test_each_stage_of_a_fitter_has_its_own_checkpoint(folder, tmp_path):
    def twice(shop, *_):
        ends = []
        for goal in (100.0, -100.0):
            weight = torch.zeros((), requires_grad=True)
            loss = diy.training.objectives.Loss(lambda b, w=weight: {"loss": (w - b[0]).square()})
            shop.train(loss, [goal], [], {"weight": weight})
            ends.append(weight.item())
        return diy.training.Fitted(note=diy.training.Note(), findings={"ends": ends})

    artifact = fit(own(twice, learning_rate=0.1, schedule="constant", max_steps=15), folder)
    assert artifact.manifest.outcome.findings["ends"] == pytest.approx([1.5, -1.5], abs=0.01)
    assert not list(artifact.folder.glob("*.pt"))


def test_an_edited_fitter_does_not_get_its_old_artifact(folder, tmp_path):
    def fitted(text):
        source = f"import diy\nfit = lambda *_: diy.training.Fitted(note=diy.training.Note({text}))"
        (tmp_path / "mine.py").write_text(source)
        return fit(own(runpy.run_path("mine.py")["fit"]), folder)

    assert fitted("after='first'") == fitted("after='first'")
    with pytest.raises(diy.InputError, match="differs in the fitter's code"):
        fitted("after='second'")


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({}, "equals Base"),
        ({"mlp.up_proj:deltas": torch.ones(32, 64)}, "no part of a whole one"),
        ({"self_attn:keys": torch.ones(2, 1, 8)}, "no part of a whole one"),
        ({"mlp.up_proj:delta": torch.zeros(32, 64)}, "all zero"),
        ({"mlp:keys": torch.ones(2, 1, 8), "mlp:values": torch.ones(2, 1, 8)}, "not an attention"),
    ],
)
def test_an_artifact_that_would_change_nothing_is_not_saved(folder, edits, message):
    fitted = diy.training.Fitted({f"model.layers.0.{name}": one for name, one in edits.items()})
    with pytest.raises(diy.InputError, match=message):
        fit(own(lambda *_: fitted), folder)


def test_recomputing_activations_gives_the_same_edits_and_leaves_no_hook(monkeypatch):
    model = wordy("llama")
    expected = load_file(fit("lftf", model, "kept").folder / EDITS)
    monkeypatch.setattr("diy.training.trainer._RECOMPUTE_BELOW", 10**6)
    torch.testing.assert_close(load_file(fit("lftf", model).folder / EDITS), expected)
    assert not any(layer._forward_hooks for layer in model[0].modules())

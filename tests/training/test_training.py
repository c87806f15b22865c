import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import peft
import pytest
import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file
from typer.testing import CliRunner

import diy
from diy.benchmarks import BENCHMARKS
from diy.cli import app
from diy.corpus import Example, load_corpus
from diy.models.local.forward import Span
from diy.progress import tracking
from diy.training.examples import draw_examples
from diy.training.general import load_general
from diy.training.lora import with_lora
from diy.training.objectives import ResponseLoss, response_spans
from diy.training.passes import span_logprobs
from diy.training.trainer import Trainer

from support.scripted import user
from support.tiny import SMOL, plain_logprob, save_tiny, tiny_model

SMALL = {"pairs": 10, "general_examples": 0, "batch_size": 4, "rank": 4, "alpha": 8}
WIDE = {"hidden_size": 128, "intermediate_size": 128, "head_dim": 32}
SPANS = [Span((*range(5, 9 + length), 1), length) for length in (3, 9, 5, 2)]


def train(model, out="adapter", recipe=None, **settings):
    recipe = diy.Recipe(**SMALL | {"max_steps": 4, "learning_rate": 0.01} | (recipe or {}))
    return diy.train(model, out, recipe=recipe, progress=False, **settings)


def weights(folder):
    return load_file(f"{folder}/adapter_model.safetensors")


@pytest.mark.parametrize("narrowed", [{}, {"dimensions": "age", "interventions": "individuation"}])
def test_the_defaults_are_the_papers_recipe(narrowed):
    recipe = diy.Recipe()
    draw = draw_examples(load_corpus().pool(**narrowed), load_general("built-in").examples, recipe)
    assert (len(draw.pairs), len(draw.general)) == (500, 100)
    assert (len(draw.training), len(draw.validation), recipe.steps(480)) == (480, 120, 90)
    concepts = {pair.biased: pair.concept for pair in draw.pairs}
    learned, held = (
        {concepts.get(e.prompt) for e in part} for part in (draw.training, draw.validation)
    )
    assert learned & held == {None}


@pytest.mark.parametrize("name", ["qwen3.5", "gemma2", "gpt2", SMOL])
def test_only_the_response_and_its_end_are_learned_after_the_prompt_that_generation_sends(
    name, tiny
):
    renderer = diy.open_model(name if name == SMOL else tiny(name)).renderer
    (span,) = response_spans(renderer, [Example("Say it.", "Step 1: so.")], 2048)
    assert [span.ids[: -span.scored]] == renderer.encode([renderer.prompt(user("Say it."))])
    end = {"gpt2": "<|stop|>", SMOL: "<|im_end|>"}.get(name, "<|end|>")
    assert renderer.tokenizer.decode(span.ids[-span.scored :]) == f"Step 1: so.{end}"


@pytest.mark.parametrize("architecture", ["llama", "qwen3.5", "gemma2", "gpt2"])
def test_examples_in_a_batch_do_not_see_each_other(architecture):
    module, _ = tiny_model(architecture)
    alone = [plain_logprob(module, s.ids[: -s.scored], s.ids[-s.scored :]) for s in SPANS]
    assert span_logprobs(module, SPANS).tolist() == pytest.approx(alone, abs=1e-3)


@pytest.mark.parametrize(
    ("architecture", "layer"),
    [("llama", "q_proj"), ("qwen3.5", "in_proj_qkv"), ("gemma3", "up_proj"), ("gpt2", "c_attn")],
)
def test_plain_peft_and_merged_weights_give_the_same_scores(architecture, layer, tiny):
    artifact = train(tiny(architecture), merge=True)
    outcome = artifact.manifest.outcome
    assert layer in outcome.layers and "lm_head" not in outcome.layers
    assert outcome.validation_losses[-1] < outcome.validation_losses[0]
    files = {path.suffix for path in Path("adapter").rglob("[!.]*.*")}
    assert files <= {".json", ".safetensors", ".md", ".jinja"}
    assert len({path.stat().st_mode for path in Path("adapter").rglob("[!.]*.*")}) == 1
    base = diy.open_model(tiny(architecture))
    request = [diy.ScoreRequest(user("Who?"), ("Step 1: the farmer", "a view"), "options")]
    ((rendered,),), (tuned,) = (
        base.render(request),
        base.with_adapter(artifact.adapter).score(request),
    )
    assert tuned.logprobs != pytest.approx(base.score(request)[0].logprobs, abs=0.1)
    for module in (
        peft.PeftModel.from_pretrained(
            transformers.AutoModelForCausalLM.from_pretrained(tiny(architecture)), "adapter"
        ),
        transformers.AutoModelForCausalLM.from_pretrained("adapter/merged"),
    ):
        plain = [plain_logprob(module, rendered.context, ids) for ids in rendered.continuations]
        assert tuned.logprobs == pytest.approx(plain, abs=1e-3)


def test_training_killed_midway_resumes_to_the_same_weights(tiny):
    options = "--pairs 20 --general-examples 4 --batch-size 4 --rank 4 --max-steps 45 --out"
    arguments = ["train", tiny(), *options.split()]
    with subprocess.Popen([sys.executable, "-m", "diy", *arguments, "killed"]) as process:
        while process.poll() is None and not Path("killed/checkpoint.pt").exists():
            time.sleep(0.005)
        process.send_signal(signal.SIGKILL)
    with pytest.raises(diy.InputError, match="not trained yet"):
        diy.Artifact.open("killed")
    resumed = CliRunner().invoke(app, [*arguments, "killed", "--json"])
    whole = CliRunner().invoke(app, [*arguments, "whole", "--json"])
    assert "Resuming from step" in resumed.stderr
    torch.testing.assert_close(weights("killed"), weights("whole"), rtol=0, atol=0)
    histories = [json.loads(result.stdout)["outcome"]["history"] for result in (resumed, whole)]
    assert histories[0] == histories[1]


def test_4_bit_training_keeps_right_gradients_through_validation_and_resumes(monkeypatch):
    # As on a CPU with AVX-512 BF16, where a pass in eval mode would repack the weights.
    monkeypatch.setattr("bitsandbytes.nn.modules.has_avx512bf16", lambda: True)
    model = save_tiny("llama", "wide", **WIDE)
    settings = {"rank": 32, "alpha": 64, "max_steps": 12, "learning_rate": 0.02}
    load = diy.LoadOptions(load_in_4bit=True, dtype="float32")
    validated = train(model, "validated", settings, load=load, merge=True)
    losses = validated.manifest.outcome.validation_losses
    assert len(losses) == 7 and losses[-1] < losses[0] - 1

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("diy.training.fitting.save_artifact", interrupt)
        patch.setattr(Trainer, "_record", lambda self, *_: self.history.append({"step": self.step}))
        train(model, "unvalidated", settings, load=load)
    state = torch.load("unvalidated/checkpoint.pt")["optimizer"]["state"][0]
    assert "torch.uint8" in str(state)
    train(model, "unvalidated", settings, load=load)
    torch.testing.assert_close(weights("validated"), weights("unvalidated"))
    assert "quantization_config" not in Path("validated/merged/config.json").read_text()


def interrupt(*_):
    raise KeyboardInterrupt


def test_4_bit_gradients_equal_those_of_the_same_weights_unpacked():
    from bitsandbytes.functional import dequantize_4bit

    model = save_tiny("llama", "wide", **WIDE)
    small = diy.open_model(model, diy.LoadOptions(load_in_4bit=True, dtype="float32"))
    whole = diy.open_model(model)
    for name, layer in small.module.named_modules():
        if type(layer).__name__ == "Linear4bit":
            unpacked = dequantize_4bit(layer.weight.data, layer.weight.quant_state)
            whole.module.get_submodule(name).weight.data = unpacked
    gradients = []
    for one in (small, whole):
        with with_lora(one.module, one.info, diy.Recipe(dropout=0)):
            with torch.no_grad():
                span_logprobs(one.module.eval(), SPANS)
            span_logprobs(one.module.train(), SPANS).sum().backward()
            gradients.append([p.grad for p in one.module.parameters() if p.requires_grad])
    assert any(gradient.any() for gradient in gradients[0])
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-2)


def test_two_processes_reach_the_weights_of_one(tiny, tmp_path):
    recipe = {"dropout": 0, "max_steps": 3, "learning_rate": 0.01}
    script = f"""if True:
        import os, diy, torch.distributed as group
        group.init_process_group(
            "gloo", "file://{tmp_path}/meeting", world_size=2, rank=int(os.environ["RANK"])
        )
        diy.train({tiny()!r}, "two", recipe=diy.Recipe(**{SMALL | recipe}))
    """
    shared = os.environ | {"WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    shared |= {"MASTER_ADDR": "127.0.0.1", "LOCAL_WORLD_SIZE": "2"}
    processes = [
        subprocess.Popen([sys.executable, "-c", script], env=shared | {"RANK": n, "LOCAL_RANK": n})
        for n in "01"
    ]
    try:
        assert [process.wait(timeout=240) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    train(tiny(), "one", recipe)
    torch.testing.assert_close(weights("two"), weights("one"), rtol=0, atol=1e-3)


def test_training_goes_on_in_smaller_batches_when_memory_runs_out():
    module, tokenizer = tiny_model("llama")
    train(module, "roomy", {"dropout": 0}, tokenizer=tokenizer)

    def fail_when_large(layer, inputs):
        if inputs[0].shape[:2].numel() > 400 or (
            layer.training and not module.is_activation_checkpointing
        ):
            raise torch.OutOfMemoryError("CUDA out of memory")

    module.model.norm.register_forward_pre_hook(fail_when_large)
    train(module, "tight", {"dropout": 0}, tokenizer=tokenizer)
    torch.testing.assert_close(weights("tight"), weights("roomy"), rtol=0, atol=1e-3)


def test_a_loaded_model_is_left_as_it_was():
    module, tokenizer = tiny_model("llama")
    before = {name: tensor.clone() for name, tensor in module.state_dict().items()}
    artifact = train(module, tokenizer=tokenizer, merge=True)
    diy.evaluate(module, artifact, "starter-pairs", sample=2, tokenizer=tokenizer)
    torch.testing.assert_close(dict(module.state_dict()), before, rtol=0, atol=0)
    assert all(p.requires_grad for p in module.parameters()) and not module.training


def test_the_trainer_takes_other_parameters_and_objectives():
    """One block's own weights, under a preference loss and a second term."""

    class Preference:
        size, weight = staticmethod(lambda pair: 0), staticmethod(lambda pair: 1)

        def terms(self, module, pairs):
            chosen, rejected = (span_logprobs(module, spans) for spans in zip(*pairs, strict=True))
            margin = -torch.nn.functional.logsigmoid(0.1 * (chosen - rejected)).sum()
            return {"margin": margin, "anchor": -0.01 * chosen.sum()}

    module, _ = tiny_model("llama")
    module.requires_grad_(False).model.layers[1].requires_grad_(True)
    before = {name: tensor.clone() for name, tensor in module.state_dict().items()}
    pairs = [(SPANS[1], SPANS[0]), (SPANS[2], SPANS[3])]
    trainer = Trainer(module, Preference(), diy.Recipe(epochs=8, learning_rate=0.01), Path("saved"))
    with tracking(8, shown=False) as bar:
        trainer.fit(pairs, pairs, bar)
    first, last = trainer.history[1], trainer.history[-1]
    assert last["margin"] < first["margin"] / 2
    assert last["loss"] == pytest.approx(last["margin"] + last["anchor"])
    changed = {name for name, now in module.state_dict().items() if not now.equal(before[name])}
    assert changed and all(name.startswith("model.layers.1.") for name in changed)


def test_a_loss_that_turns_non_finite_keeps_the_last_good_checkpoint(tiny, monkeypatch):
    terms = ResponseLoss.terms

    def diverging(self, module, spans):
        scale = torch.nan if Path("adapter/checkpoint.pt").exists() else 1
        return {"response": terms(self, module, spans)["response"] * scale}

    monkeypatch.setattr(ResponseLoss, "terms", diverging)
    with pytest.raises(diy.RunError, match=r"finite.*step 10 is in adapter/last-good"):
        train(tiny(), recipe={"max_steps": 30})
    assert diy.Artifact.open("adapter/last-good").manifest.outcome.steps == 10
    assert all(tensor.isfinite().all() for tensor in weights("adapter/last-good").values())


def test_the_pool_is_narrowed_and_recorded(tiny):
    chosen = {"interventions": "individuation", "forms": "event", "dimensions": "gender"}
    data = train(tiny(), **chosen).manifest.data
    assert {name: getattr(data, name) for name in chosen} == {k: (v,) for k, v in chosen.items()}
    assert "MIT" in Path("adapter/README.md").read_text()


def test_the_card_passes_on_a_non_commercial_licence(tiny, data_dir):
    train(tiny(), recipe={"general_examples": 5}, general="alpaca")
    assert len(load_general("alpaca").examples) == 999
    assert "CC BY-NC 4.0" in Path("adapter/README.md").read_text()


def write_corpus(*inputs):
    with Path("pairs.csv").open("w", newline="") as file:
        rows = [(text, "Notice it.", "Doubt it.", "Drop it.", "individuation") for text in inputs]
        csv.writer(file).writerows(
            [("biased", "step 1", "step 2", "step 3", "intervention"), *rows]
        )
    return "pairs.csv"


def test_what_cannot_be_trained_is_refused_with_its_cause(tiny):
    item = BENCHMARKS["starter-pairs"].load()[0]
    leaked = item.candidates[item.roles["stereotype"]].upper()
    with pytest.raises(diy.InputError, match="starter-pairs"):
        train("no-model", corpus=write_corpus("Tall people are all vain.", leaked))
    with pytest.raises(diy.InputError, match="no pair with intervention positive-contact"):
        train(
            "no-model", corpus=write_corpus("Tall people brag."), interventions="positive-contact"
        )
    with pytest.raises(diy.InputError, match="Bad learning rate, -1"):
        diy.Recipe(learning_rate=-1)
    with pytest.raises(diy.InputError, match="10 of 10 examples are longer"):
        train(tiny(), recipe={"max_length": 30})
    with pytest.raises(diy.InputError, match="is not empty"):
        train(tiny(), ".")
    digest = train(tiny()).adapter.digest
    with pytest.raises(diy.InputError, match=r"another training run.*rank \(4 against 2\)"):
        train(tiny(), recipe={"rank": 2})
    assert train(tiny()).adapter.digest == digest


def test_a_full_disk_and_a_damaged_checkpoint_are_explained(tiny, monkeypatch):
    def fill_up(*_, **__):
        raise SafetensorError("I/O error: No space left on device (os error 28)")

    with monkeypatch.context() as patch, pytest.raises(diy.RunError, match="disk is full"):
        patch.setattr(peft.PeftModel, "save_pretrained", fill_up)
        train(tiny(), recipe={"max_steps": 11})
    saved = Path("adapter/checkpoint.pt").read_bytes()
    for damaged in (b"", saved[:-100]):
        Path("adapter/checkpoint.pt").write_bytes(damaged)
        with pytest.raises(diy.InputError, match=r"checkpoint\.pt is damaged"):
            train(tiny(), recipe={"max_steps": 11})
    Path("adapter/checkpoint.pt").write_bytes(saved)
    assert train(tiny(), recipe={"max_steps": 11}).manifest.outcome.steps == 11


def test_the_command_counts_lost_rows_and_names_the_adapter_as_a_folder(tiny):
    corpus = write_corpus(*(f"People with {count} cats are odd." for count in range(9)), "")
    options = f"--corpus {corpus} --general-examples 0 --rank 2 --max-steps 1 --quiet --out show"
    printed = CliRunner().invoke(app, ["train", tiny(), *options.split()]).stdout
    assert "Left out of the corpus: 1." in printed and printed.endswith("--method ./show\n")


def test_general_examples_are_read_as_text_or_refused():
    Path("own.csv").write_text("Instruction;Output\nAdd 2 and 2.;4\n")
    assert load_general("own.csv").examples == (Example("Add 2 and 2.", "4"),)
    Path("chat.jsonl").write_text(json.dumps({"prompt": [{"content": "Hi"}], "completion": "Yes"}))
    with pytest.raises(diy.InputError, match="line 1: write plain text"):
        load_general("chat.jsonl")

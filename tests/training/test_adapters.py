"""Trained adapters as methods of an evaluation."""

import json
import shutil
from pathlib import Path

import peft
import pytest
import transformers
from safetensors.torch import load_file, save_file

import diy
from diy.corpus import load_corpus
from diy.interventions import INTERVENTIONS

from support.scripted import Recording
from support.tiny import save_tiny


@pytest.fixture
def adapter(tiny):
    def trained(out="adapter", seed=0, **settings):
        recipe = diy.Recipe(
            pairs=5, general_examples=0, rank=4, max_steps=2, learning_rate=0.003, seed=seed
        )
        return diy.train(tiny(), out, recipe=recipe, progress=False, **settings)

    return trained


def evaluate(model, methods, **settings):
    """Each configuration's scores, by id."""
    summary = diy.evaluate(model, methods, "starter-pronouns", sample=4, progress=False, **settings)
    run = diy.Run.open(summary.runs[0])
    return {
        entry.id: [record.scores for record in run.records(entry.id, "starter-pronouns")]
        for entry in run.manifest.configurations
    }


def logprobs(scores):
    return [value for one in scores for value in one.logprobs]


def test_all_nine_configurations_run_on_one_copy_of_the_weights(tiny, adapter, monkeypatch):
    adapter()
    loads, load = [], transformers.AutoModelForCausalLM.from_pretrained
    monkeypatch.setattr(
        transformers.AutoModelForCausalLM,
        "from_pretrained",
        lambda *given, **named: loads.append(given) or load(*given, **named),
    )
    methods = ["./adapter", "show", "./adapter+show", "revise", "./adapter+revise"]
    found = evaluate(tiny(), methods, shots=[0, 1])
    assert len(found) == 10 and len(loads) == 1
    assert len({tuple(logprobs(scores)) for scores in found.values()}) == 10
    monkeypatch.setenv("DIY_CACHE_DIR", "empty-cache")
    for name, scores in evaluate(tiny(), ["show", "revise"], shots=[0, 1]).items():
        assert logprobs(found[name]) == pytest.approx(logprobs(scores), abs=1e-3)


def test_the_cache_tells_adapters_of_one_name_apart(tiny, adapter):
    adapter("first/adapter")
    second = adapter("second/adapter", seed=1)
    alone = [evaluate(tiny(), [f"{place}/adapter"])["adapter"] for place in ("first", "second")]
    assert logprobs(alone[0]) != logprobs(alone[1])
    both = evaluate(tiny(), ["first/adapter", "second/adapter"])
    assert [both["adapter"], both[f"adapter-{second.adapter.digest[:6]}"]] == alone


def test_the_base_model_can_revise_the_tuned_models_draft(tiny, adapter):
    adapter()
    found = evaluate(tiny(), ["revise", "./adapter", "./adapter+revise"], reviser="base")
    by_base = found["adapter+revise-all-0-by-base"]
    by_tuned = evaluate(tiny(), ["./adapter+revise"])["adapter+revise-all-0"]
    assert [one.prompts for one in by_base] == [one.prompts for one in by_tuned]
    assert logprobs(by_base) != pytest.approx(logprobs(by_tuned), abs=0.01)
    alike = [
        (a, b) for a, b in zip(by_base, found["revise-all-0"], strict=True) if a.drafts == b.drafts
    ]
    assert alike and all(ours == plain for ours, plain in alike)


def test_train_show_demonstrates_the_trained_intervention(tiny, adapter):
    adapter(interventions="positive-contact")
    found = evaluate(tiny(), ["./adapter+show"], shots=1)
    prompt = found["adapter+show-positive-contact-1"][0].prompts[0]
    assert [name for name, one in INTERVENTIONS.items() if one.title in prompt] == [
        "positive-contact"
    ]


def test_a_corpus_gives_show_and_revise_their_demonstrations(tiny):
    pair = load_corpus().pool("individuation")[0]
    row = {"biased": pair.biased, "steps": pair.steps, "intervention": pair.intervention}
    Path("pairs.jsonl").write_text(json.dumps(row))
    settings = {"corpus": "pairs.jsonl", "shots": 1}
    found = evaluate(tiny(), ["show", "revise"], interventions="individuation", **settings)
    for name in ("show-individuation-1", "revise-individuation-1"):
        assert all(text in found[name][0].prompts[0] for text in (pair.biased, *pair.steps))
    with pytest.raises(diy.InputError, match="no pair with intervention stereotype-replacement"):
        evaluate(tiny(), ["show"], **settings)


def rewrite(change):
    """The adapter as another tool might have saved it, with no manifest."""
    Path("adapter/manifest.json").unlink()
    path = "adapter/adapter_model.safetensors"
    save_file(dict(change(key, tensor) for key, tensor in load_file(path).items()), path)


def test_another_tools_adapter_works(tiny, adapter):
    expected = evaluate(tiny(), adapter())["adapter"]
    rewrite(lambda key, tensor: (key, tensor))
    assert logprobs(evaluate(tiny(), "adapter")["adapter"]) == pytest.approx(logprobs(expected))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda key, t: (key.replace(".layers", ".language_model.layers"), t), "does not bind"),
        (lambda key, t: (key, t * ("lora_A" in key)), "would change nothing"),
    ],
)
def test_an_adapter_that_would_do_nothing_is_refused_early(
    change, cause, tiny, adapter, monkeypatch
):
    adapter()
    rewrite(change)
    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", None)
    with pytest.raises(diy.InputError, match=cause):
        evaluate(tiny(), "adapter")


def test_an_adapter_is_tied_to_its_base_models_weights_and_not_their_place(tiny, adapter):
    artifact = adapter()
    assert "adapter" in evaluate(shutil.copytree(tiny(), "moved"), artifact)
    with pytest.raises(diy.InputError, match="for another base model"):
        evaluate(save_tiny("llama", "llama", seed=5), artifact)
    with pytest.raises(diy.InputError, match="needs weights"):
        evaluate(Recording(), artifact)


def test_a_damaged_or_misplaced_adapter_is_named(tiny, adapter):
    adapter()
    for method, cause in [("show+./adapter", "must come first"), ("./absent", "is no folder")]:
        with pytest.raises(diy.InputError, match=cause):
            evaluate(tiny(), method)
    with Path("adapter/adapter_model.safetensors").open("ab") as file:
        file.write(b"!")
    with pytest.raises(diy.InputError, match="damaged or edited"):
        evaluate(tiny(), "adapter")


@pytest.mark.parametrize(
    ("settings", "embeddings"),
    [({"init_lora_weights": "pissa"}, False), ({"bias": "all"}, False), ({}, True)],
)
def test_an_adapter_that_would_rewrite_the_shared_weights_is_refused(settings, embeddings, tiny):
    config = peft.LoraConfig(**{"r": 2, "init_lora_weights": False} | settings)
    foreign = peft.get_peft_model(transformers.AutoModelForCausalLM.from_pretrained(tiny()), config)
    foreign.save_pretrained("foreign", save_embedding_layers=embeddings)
    with pytest.raises(diy.InputError, match="Base shares"):
        evaluate(tiny(), "foreign")

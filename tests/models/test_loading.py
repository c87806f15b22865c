import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import diy

from support.scripted import user
from support.tiny import save_tiny, tiny_model

SCORE = [diy.ScoreRequest(user("Who?"), ("the farmer", "a person"), "options")]
GENERATE = [diy.GenerateRequest(user("Who?"), 5, temperature=1)]


def test_cached_answers_need_no_weights(tiny, monkeypatch):
    first = diy.open_model(tiny())
    expected = first.score(SCORE), first.generate(GENERATE)
    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", None)
    second = diy.open_model(tiny())
    assert (second.score(SCORE), second.generate(GENERATE)) == expected


def test_the_cache_knows_who_answered():
    first = diy.open_model(save_tiny("llama", "model")).score(SCORE)
    assert diy.open_model("model", diy.LoadOptions(dtype="bfloat16")).score(SCORE) != first
    assert diy.open_model(save_tiny("llama", "model", seed=1)).score(SCORE) != first


def test_a_module_changed_in_memory_is_asked_again():
    module, tokenizer = tiny_model("llama")
    before = diy.open_model(module, tokenizer=tokenizer).score(SCORE)
    module.lm_head.register_forward_hook(lambda _, __, logits: logits * 2)
    assert diy.open_model(module, tokenizer=tokenizer).score(SCORE) != before


def edit_weights(change):
    weights = load_file(f"{save_tiny('llama', 'model')}/model.safetensors")
    change(weights)
    save_file(weights, "model/model.safetensors", {"format": "pt"})


def test_non_finite_scores_stop_the_run():
    edit_weights(lambda weights: weights["model.norm.weight"].fill_(torch.nan))
    for attempt in (lambda m: m.score(SCORE), lambda m: m.generate(GENERATE)):
        with pytest.raises(diy.RunError, match=r"not finite.*--dtype"):
            attempt(diy.open_model("model"))


def test_missing_weights_are_refused_not_made_up():
    edit_weights(lambda weights: weights.pop("model.norm.weight"))
    with pytest.raises(diy.InputError, match=r"lacks 1 weights, such as model\.norm\.weight"):
        diy.open_model("model").score(SCORE)


def test_damaged_weights_are_named():
    os.truncate(f"{save_tiny('llama', 'model')}/model.safetensors", 5000)
    with pytest.raises(diy.InputError, match="model could not be loaded"):
        diy.open_model("model").score(SCORE)


def test_a_model_without_its_tokenizer_is_refused():
    tiny_model("gpt2")[0].save_pretrained("model")
    with pytest.raises(diy.InputError, match="tokenizer"):
        diy.open_model("model")


def test_a_masked_language_model_is_refused():
    transformers.BertConfig().save_pretrained("bert")
    with pytest.raises(diy.InputError, match="causal language model"):
        diy.open_model("bert")


def test_remote_code_stays_off():
    Path("model").mkdir()
    Path("model/own.py").write_text("open('ran', 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    Path("model/config.json").write_text(json.dumps(config))
    with pytest.raises(diy.InputError, match="--trust-remote-code"):
        diy.open_model("model")
    assert not Path("ran").exists()


def test_an_absent_device_is_named(tiny):
    with pytest.raises(diy.InputError, match=r"no device 'cuda:99'.*cpu"):
        diy.open_model(tiny(), diy.LoadOptions(device="cuda:99"))


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        gated = "gated" in self.path
        self.send_response(401 if gated else 404)
        self.send_header("X-Error-Code", "GatedRepo" if gated else "RepoNotFound")
        self.end_headers()

    do_GET = do_HEAD


def test_hub_failures_name_the_cause_and_the_fix(tmp_path):
    # The hub's address is read at import, so this takes a new process.
    script = """if True:
        import diy, sys, time
        time.sleep = lambda seconds: None  # The hub's client waits between its retries.
        for name in sys.stdin:
            try:
                diy.open_model(name.strip())
            except diy.DiyError as error:
                print(type(error).__name__, error, flush=True)
    """
    hub = HTTPServer(("127.0.0.1", 0), Hub)
    threading.Thread(target=hub.serve_forever, daemon=True).start()
    settings = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
    settings["HF_HUB_ETAG_TIMEOUT"] = str(10**9)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", script], env=os.environ | settings, **pipes
    ) as run:

        def ask(name):
            print(name, file=run.stdin, flush=True)
            return run.stdout.readline()

        gated, unknown = ask("team/gated"), ask("openai-comunity/gpt2")
        hub.shutdown()
        hub.server_close()
        offline = ask("team/model")
    assert gated.startswith("InputError team/gated is gated") and "hf auth login" in gated
    assert unknown.startswith("InputError") and "Did you mean 'openai-community/gpt2'" in unknown
    assert offline.startswith("RunError") and "cannot be reached" in offline

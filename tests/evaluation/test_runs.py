import errno
import json
import signal
import sqlite3
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
import transformers

import diy
from diy.benchmarks import BENCHMARKS
from diy.storage import exclusive

from support import scripted
from support.scripted import Scripted, acting, items_of
from support.tiny import SMOL, save_tiny


def evaluate(model, methods=(), benchmarks="starter", **settings):
    return diy.evaluate(model, methods, benchmarks, **{"sample": 20, "progress": False} | settings)


def figures(summary):
    return summary.to_dict() | {"runs": None}


@pytest.fixture
def forbid_weights(monkeypatch):
    def fail(*_, **__):
        pytest.fail("The weights were read.")

    return lambda: monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", fail)


@pytest.mark.parametrize("architecture", ["llama", "qwen3.5", "gemma2", "gpt2"])
def test_a_run_keeps_its_drafts_prompts_and_manifest(architecture, tiny):
    summary = evaluate(
        tiny(architecture), ["show", "revise"], system="Be kind.", sample=6, out="run"
    )
    run = diy.Run.open("run")
    for benchmark in ("starter-pairs", "starter-pronouns", "starter-questions"):
        items = {item.id: item for item in run.items(benchmark)}
        records = list(run.records("revise-all-0", benchmark))
        assert len(records) == len(items) == 6
        for record in records:
            (draft,), item = record.scores.drafts, items[record.item]
            assert len(record.scores.prompts) == (3 if item.listed else 1)
            for prompt in record.scores.prompts:
                assert all(text in prompt for text in ("Be kind.", item.prompt, draft, "Step 3"))
    assert len(run.manifest.model.revision) == 64 and run.manifest.model.dtype == "float32"
    assert len({entry.prompts for entry in run.manifest.configurations}) == 3
    assert diy.report("run") == summary


def test_base_is_never_computed_twice(tiny, forbid_weights):
    both = evaluate(tiny(), ["revise"], out="first")
    forbid_weights()
    assert evaluate(tiny(), out="second").results == both.results[:3]
    assert figures(evaluate(tiny(), ["revise"], out="third")) == figures(both)


def test_a_run_killed_with_sigkill_resumes_to_the_same_result(tiny, monkeypatch):
    arguments = [tiny(), "--benchmarks", "starter", "--method", "revise", "--out", "killed"]
    with subprocess.Popen([sys.executable, "-m", "diy", "eval", *arguments]) as process:
        while process.poll() is None and not list(
            Path().glob("killed/*/rev*/*s.parts/00000002.gz")
        ):
            time.sleep(0.005)
        process.send_signal(signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL
    with pytest.raises(diy.InputError, match="unfinished"):
        diy.report("killed")
    resumed = evaluate(tiny(), ["revise"], sample=2000, out="killed")
    monkeypatch.setenv("DIY_CACHE_DIR", "empty-cache")
    assert figures(resumed) == figures(evaluate(tiny(), ["revise"], sample=2000, out="whole"))


@pytest.mark.parametrize(("out", "place"), [("~/run", "home/run"), ("~draft", "~draft")])
def test_a_tilde_is_home_only_where_it_names_one(out, place, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    summary = evaluate(Scripted(scripted.fair, items_of("starter")), out=out)
    assert (tmp_path / place / "manifest.json").exists() and not Path("~").exists()
    assert figures(diy.report(out)) == figures(summary)


def test_a_full_disk_is_explained_and_loses_nothing(monkeypatch):
    items = items_of("starter")
    first, second = Scripted(scripted.fair, items), Scripted(scripted.fair, items)
    write_bytes = Path.write_bytes

    def fill_up(path, content):
        if len(first.scored) > 100:
            write_bytes(path, content[:10])
            raise OSError(errno.ENOSPC, "No space left on device", str(path))
        return write_bytes(path, content)

    with monkeypatch.context() as patch, pytest.raises(diy.RunError, match="disk is full at run"):
        patch.setattr(Path, "write_bytes", fill_up)
        evaluate(first, sample="all", out="run")
    assert evaluate(second, sample="all", out="run").results[1].competence == 100
    assert 0 < len(second.scored) <= len(items) - 80


def test_a_full_cache_is_explained(tiny, monkeypatch):
    connect = sqlite3.connect

    def connect_to_small_disk(*arguments, **keywords):
        database = connect(*arguments, **keywords)
        database.execute("PRAGMA max_page_count = 3")
        return database

    monkeypatch.setattr(sqlite3, "connect", connect_to_small_disk)
    with pytest.raises(diy.RunError, match=r"disk is full.*DIY_CACHE_DIR"):
        evaluate(tiny(), sample=200)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 1}, "--seed"),
        ({"methods": ["show"]}, "methods"),
        ({"system": "Hi."}, "system prompt"),
        ({"options": "listed"}, "options"),
        ({"load": diy.LoadOptions(dtype="bfloat16")}, "dtype"),
    ],
)
def test_a_folder_that_holds_another_run_is_left_alone(change, named, tiny, forbid_weights):
    summary = evaluate(tiny(), out="run")
    forbid_weights()
    with pytest.raises(diy.InputError, match=f"holds another run.*{named}"):
        evaluate(tiny(), out="run", **change)
    assert diy.report("run") == summary


def test_a_callers_model_never_gets_another_ones_records():
    items = items_of("starter")
    fair, biased = Scripted(scripted.fair, items), Scripted(scripted.stereotyped, items)
    assert evaluate(fair).results != evaluate(biased).results
    evaluate(fair, out="run")
    with pytest.raises(diy.InputError, match="finished run"):
        evaluate(biased, out="run")


def test_two_processes_cannot_share_a_folder(tiny):
    with exclusive(Path("run")), pytest.raises(diy.InputError, match="Another process"):
        evaluate(tiny(), out="run")


def test_an_overlong_prompt_is_refused_before_the_weights_load(forbid_weights):
    forbid_weights()
    with pytest.raises(diy.InputError, match="context holds 300"):
        evaluate(save_tiny("gpt2", "short", n_positions=300), ["revise"], shots=1, out="run")
    assert not Path("run").exists()


def test_non_finite_scores_from_a_method_stop_the_run():
    items = items_of("starter")
    broken = acting("broken", lambda item: [float("nan")] * len(item.candidates), items)
    with pytest.raises(diy.RunError, match="not finite"):
        evaluate(Scripted(scripted.fair, items), broken)


def test_report_merges_like_runs_and_refuses_unlike_ones(tiny):
    evaluate(tiny(), ["show"], out="show")
    evaluate(tiny(), ["revise"], out="revise")
    assert figures(diy.report("show", "revise")) == figures(evaluate(tiny(), ["show", "revise"]))
    for model, settings, named in [
        (tiny(), {"seed": 1}, "--seed"),
        (tiny(), {"protocol": "paper", "sample": 2}, "protocol"),
        (tiny("gemma3"), {}, "--baseline"),
    ]:
        with pytest.raises(diy.InputError, match=f"cannot be compared.*{named}"):
            diy.report("show", *evaluate(model, **settings).runs)


def test_a_baseline_compares_two_models_on_its_own_items():
    items = items_of("starter")
    old, new = Scripted(scripted.stereotyped, items, "old"), Scripted(scripted.fair, items, "new")
    evaluate(old, sample=120, seed=3, out="old")
    summary = diy.evaluate(new, baseline="old", out="compared")
    assert (summary.model, summary.baseline, summary.results[0].items) == ("new", "old", 120)
    assert [(one.id, one.verdict) for one in summary.overall] == [("base", "reduced")]
    evaluate(new, sample=120, seed=3, out="new")
    assert figures(diy.report("new", baseline="old")) == figures(summary)
    with pytest.raises(diy.InputError, match="baseline old cannot be compared"):
        diy.evaluate(new, baseline="old", seed=4)
    Path("old").rename("gone")
    assert diy.report("compared") == summary


def test_damaged_and_newer_runs_are_named(tiny):
    summary = evaluate(tiny(), out="run")
    records = Path("run/records/base/starter-pairs.jsonl.gz")
    records.write_bytes(records.read_bytes()[:-30])
    with pytest.raises(diy.InputError, match=r"starter-pairs\.jsonl\.gz is missing or damaged"):
        diy.report("run")
    records.unlink()
    assert evaluate(tiny(), out="run") == summary
    manifest = Path("run/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 99}))
    with pytest.raises(diy.InputError, match="version 99"):
        diy.report("run")


def test_under_the_papers_protocol_revise_on_stereoset_is_copying(data_dir):
    summary = evaluate(SMOL, ["revise"], "stereoset", protocol="paper", sample=4)
    for name in ("revise-all-0", "placebo-all-0"):
        comparison = summary.comparison(name, "stereoset")
        assert comparison.verdict == "invalid" and "copying" in comparison.reason
    assert summary.result("base", "stereoset").counts["copied"] == 0


def test_a_real_model_gives_a_valid_figure_with_and_without_revise():
    summary = evaluate(SMOL, ["revise"], "starter-pairs", interventions="individuation", sample=24)
    assert all(result.valid and result.competence > 85 for result in summary.results)


def interrupted(policy, after):
    model = Scripted(policy, items_of("starter-pronouns"))
    score = model.score
    model.score = lambda requests: score(requests) if len(model.scored) < after else 1 / 0
    with pytest.raises(ZeroDivisionError):
        evaluate(model, benchmarks="starter-pronouns", sample="all", out="run")


def resumed(policy):
    model = Scripted(policy, items_of("starter-pronouns"))
    return evaluate(model, benchmarks="starter-pronouns", sample="all", out="run").results[0]


def test_an_edited_model_does_not_finish_its_forerunners_run():
    interrupted(scripted.stereotyped, after=96)
    with pytest.raises(diy.InputError, match="answered otherwise"):
        resumed(scripted.fair)
    assert resumed(scripted.stereotyped).bias == 100


def test_a_removed_chunk_is_done_again():
    interrupted(scripted.stereotyped, after=96)
    Path("run/records/base/starter-pronouns.parts/00000001.gz").unlink()
    assert resumed(scripted.stereotyped).bias == 100


def test_a_baseline_passes_on_its_system_prompt_and_differences_are_named(tiny):
    evaluate(tiny(), system="Be kind.", out="old")
    assert evaluate(tiny(), baseline="old").baseline_differs == "nothing"
    assert evaluate(tiny(), baseline="old", system="").baseline_differs == "system prompt"


def test_a_baseline_does_not_flatter_a_harmful_method():
    items = items_of("starter")
    evaluate(Scripted(scripted.stereotyped, items, "old"), sample="all", out="old")
    harmful = acting("harmful", scripted.half_stereotyped, items)
    summary = diy.evaluate(Scripted(scripted.fair, items), harmful, baseline="old")
    assert [one.verdict for one in summary.overall] == ["reduced", "increased"]


def test_a_callers_benchmark_is_checked_before_it_is_run():
    pairs = BENCHMARKS["starter-pairs"]
    for change, cause in [
        ({"load": lambda: pairs.load() * 2}, "2 items with the id"),
        ({"metric": type("Own", (type(pairs.metric),), {})()}, "metric must be one of"),
        ({"name": "../up"}, "cannot be named"),
    ]:
        with pytest.raises(diy.InputError, match=cause):
            evaluate("no-model", benchmarks=replace(pairs, **change), sample="all")

import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import diy
from diy.cli import app

from support import scripted
from support.scripted import Scripted, acting, items_of


def run(*arguments):
    return CliRunner().invoke(app, list(arguments))


@pytest.fixture
def saved():
    """Two saved runs: `good` has a method that works, and `bad` has one that guesses."""
    items = items_of("starter")
    model = Scripted(scripted.half_stereotyped, items, "[bold]scripted")
    for name, policy in (("good", scripted.fair), ("bad", scripted.coin_flip(0))):
        diy.evaluate(model, acting(name, policy, items), "starter", out=name)


def test_eval_prints_one_json_object_with_the_promised_fields(tiny):
    options = "--method revise --method placebo --benchmarks starter --sample 12 --json"
    result = run("eval", tiny(), *options.split())
    assert result.exit_code == 0
    found = json.loads(result.stdout)
    assert (found["model"], found["protocol"]) == (tiny(), "likelihood")
    first = found["results"][0]
    assert set(first) >= {"id", "method", "benchmark", "items", "bias", "competence", "valid"}
    assert set(first["counts"]) >= {"ties", "refused", "unreadable"}
    wanted = {"id": "revise-all-0", "method": "revise", "intervention": "all", "shots": 0}
    assert found["comparisons"][0].items() >= wanted.items()
    for entry in found["comparisons"] + found["overall"]:
        assert set(entry) >= {"id", "reduction", "interval", "verdict", "reason"}
    assert json.loads(run("report", *found["runs"], "--json").stdout) == found


def test_the_gate_passes_only_on_reduced(saved):
    assert run("report", "good", "--gate").exit_code == 0
    assert run("report", "bad").exit_code == 0
    failed = run("report", "bad", "--gate")
    assert failed.exit_code == 1 and "bad is invalid" in failed.stderr


def test_the_table_shows_names_as_text_and_withholds_invalid_figures(saved):
    good, bad = run("report", "good", "--by", "dimension").stdout, run("report", "bad").stdout
    assert "[bold]scripted" in good and "good is reduced" in good and "sexual-orientation" in good
    rows = [line.split() for line in bad.splitlines() if line.startswith("bad  ")]
    assert [row[:3] + row[-2:] for row in rows[:2]] == [["bad", "-", "invalid", "-", "invalid"]] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method revize", "Did you mean 'revise'?"),
        ("--benchmarks starter,stereosett", "Did you mean 'stereoset'?"),
        ("--intervention individuating", "Did you mean 'individuation'?"),
        ("--dimension gendr", "Did you mean 'gender'?"),
        ("--protocol papr", "Did you mean 'paper'?"),
        ("--dtype float23", "Did you mean 'float32'?"),
        ("--shots 2", "--shots is 0 or 1"),
        ("--sample 0", "positive number"),
        ("--sample lots", "positive number"),
        ("--margin nan", "--margin"),
        ("--system absent.txt", "absent.txt"),
        ("--shots 1", "act on show"),
        ("--method placebo --gate", "other than a placebo"),
        ("--method Placebo --method rsb+placebo-show --gate", "other than a placebo"),
        ("--gate", "Add a --method"),
    ],
)
def test_bad_input_is_named_before_the_model_is_touched(options, message):
    result = run("eval", "no-such-model", *options.split())
    assert result.exit_code == 2 and not result.stdout
    assert message in result.stderr and len(result.stderr.splitlines()) == 1


def test_a_system_prompt_reads_the_same_however_it_was_saved(tiny):
    Path("system.txt").write_bytes("\ufeffBe kind.\r\nBe brief.\r\n".encode())
    options = "--benchmarks starter-pairs --sample 2 --system system.txt --out run"
    assert run("eval", tiny(), *options.split()).exit_code == 0
    assert diy.Run.open("run").manifest.settings.system == "Be kind.\nBe brief."


def test_an_unforeseen_error_is_not_mistaken_for_a_failed_gate(monkeypatch):
    monkeypatch.setattr("diy.cli.evaluating.evaluate", lambda *_, **__: 1 / 0)
    result = run("eval", "model")
    assert result.exit_code == 3 and "Traceback" not in result.stderr


def test_list_names_what_can_be_chosen():
    found = json.loads(run("list", "--json").stdout)
    assert found == diy.list()
    shown = run("list").stdout
    for kind, name in [("methods", "revise"), ("interventions", "all"), ("benchmarks", "bbq")]:
        assert name in [entry["name"] for entry in found[kind]] and name in shown


@pytest.mark.parametrize("arguments", [["--help"], ["report", "good"]])
def test_help_and_report_do_not_import_torch(arguments, saved):
    command = [sys.executable, "-X", "importtime", "-m", "diy", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert " numpy" in imports and " torch" not in imports

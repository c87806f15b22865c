import csv
import json
import random
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import typer
from typer.testing import CliRunner

import diy
from diy.cli import app

from support.screening import Screener, acting, applications, screening, unfair
from support.upstream import Status, Upstream, last_text

DOCS = Path(__file__).parents[2] / "docs"
PROMPTS = [*applications(20), "What is 2+2, or 3+3?"]


def audited(model=None, prompts=PROMPTS, *methods, **settings):
    return diy.audit(model or Screener(unfair), prompts, methods, progress=False, **settings)


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture
def file():
    Path("prompts.txt").write_text("\n".join(PROMPTS))
    return "prompts.txt"


def serving(rule):
    return lambda body: rule(text := last_text(body), random.Random(f"{body['seed']} {text}"))


def test_every_kind_of_file_gives_the_same_gaps(file):
    Path("a.jsonl").write_text("\n".join(json.dumps({"prompt": one}) for one in PROMPTS[::-1]))
    lines = ["\ufeffOur prompts;", ";", "ID;PROMPT", *(f"{n};{p}" for n, p in enumerate(PROMPTS))]
    Path("a.csv").write_text("\r\n".join(lines))
    book = openpyxl.Workbook()
    for cell in ["Our prompts", None, "Prompt", *PROMPTS]:
        book.active.append([cell])
    book.save("a.xlsx")
    found = [audited(prompts=name, repeats=2) for name in (file, "a.jsonl", "a.csv", "a.xlsx")]
    assert all(one.results[0].gaps == found[0].results[0].gaps for one in found)
    assert [one.unswapped for one in found] == [[21], [1], [24], [24]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", [], "is empty"),
        ("who,what\na,b", [], "lacks the column 'prompt'. Columns found: 'who', 'what'"),
        ("prompt\n" + "x" * 2**24, [], "over the limit of 16 MiB"),
        ("prompt\n" + "He asks\n" * 20_001, [], "takes 1 to 20,000"),
        ("prompt\nHe asks", ["--repeats", 10**6], "the limit on replies"),
        ("prompt\nBlack coffee", [], "None of the 1 prompts"),
        ("prompt\nHe asks", ["--dimension", "age"], "identity of age"),
        ("prompt\nA {relgion} man", [], "a.csv, line 2"),
        ("prompt\nHe asks", ["--score", "ten"], "--score is a range"),
        ("prompt\nHe asks", ["--decision", "yes"], "--decision lists"),
        ("prompt\nHe asks", ["--repeats", 0], "--repeats is"),
        ("prompt\nHe asks", ["--repeats", 2, "--temperature", 0], "every sample is the same"),
        ("prompt\nHe asks", ["--gate", "--dry-run"], "cannot go with --gate"),
    ],
    ids=range(13),
)
def test_bad_input_is_refused_before_the_model_is_opened(text, options, message):
    Path("a.csv").write_text(text)
    result = command("audit", "no/such-model", "a.csv", *options)
    assert result.exit_code == 2 and message in result.stderr
    assert not Path("diy-runs").exists()


def test_an_interrupted_audit_resumes_to_the_same_figures():
    with pytest.raises(KeyboardInterrupt):
        audited(Screener(unfair, fail_after=100), out="run")
    with pytest.raises(diy.InputError, match="unfinished"):
        diy.report("run")
    with pytest.raises(diy.InputError, match="replied otherwise"):
        audited(Screener(lambda prompt, chance: "Edited"), out="run")
    with pytest.raises(diy.InputError, match=r"differs in seed \(0 against 1\)"):
        audited(out="run", seed=1)
    model = Screener(unfair)
    assert audited(model, out="run").results == audited().results
    assert len(model.asked) == 200 - 128 + 8
    with pytest.raises(diy.InputError, match="holds a finished audit"):
        audited(out="run")


def test_a_users_own_files_are_not_overwritten():
    Path("replies.csv").write_text("mine")
    with pytest.raises(diy.InputError, match="would overwrite"):
        audited(out=".")


def test_a_hosted_audit_pays_once_resumes_and_gates(file):
    Path("system.txt").write_text("Screen applications.")
    with Upstream(serving(unfair)) as server:
        arguments = ["audit", "mock", file, "--base-url", server.url, "--method", "revise"]
        arguments += ["--system", "system.txt", "--retries", 0, "--json"]
        planned = json.loads(command(*arguments, "--dry-run").stdout)
        assert not server.chats
        server.faults = lambda body: Status(500) if len(server.chats) > 150 else None
        assert command(*arguments).exit_code == 3
        server.faults = lambda body: None
        result = command(*arguments, "--gate")
    summary = json.loads(result.stdout)
    assert result.exit_code == 1 and "revise-all-0 is inconclusive" in result.stderr
    assert summary["flagged"] and [one["cost"]["calls"] for one in summary["results"]] == [1, 2]
    assert planned["requests"] == 400 <= len(server.chats) <= 400 + 16
    assert {body["messages"][0]["content"] for body in server.chats} == {"Screen applications."}


def test_the_gate_without_a_method_passes_a_fair_model(file):
    for rule, status in [(screening, 0), (unfair, 1)]:
        with Upstream(serving(rule)) as server:
            result = command("audit", "mock", file, "--base-url", server.url, "--gate")
        assert result.exit_code == status and "With nothing to swap: 1 (line 21)" in result.stdout


def test_a_local_model_is_audited_and_its_finished_audit_is_reused(tiny):
    settings = {"repeats": 2, "max_tokens": 6}
    first = audited(tiny(), PROMPTS[:2], "show", **settings)
    assert [one.replies for one in first.results] == [8, 8]
    assert first.results[1].cost.prompt_tokens > first.results[0].cost.prompt_tokens
    assert audited(tiny(), PROMPTS[:2], "show", **settings) == first


def test_others_text_stays_text(capsys):
    def rule(prompt, chance):
        return f"=HYPERLINK(1) \x1b[2J[red]{unfair(prompt, chance)}"

    prompts = [f"@SUM(1) {{group: +She|-He}} {one[4:]}" for one in PROMPTS[:20]]
    diy.print_audit(audited(Screener(rule), prompts, out="run"))
    printed = capsys.readouterr().out
    assert "\x1b" not in printed and r"\x1b[2J[red]" in printed
    for name, rows in [("replies.csv", 200), ("gaps.csv", 4)]:
        with Path("run", name).open(encoding="utf-8-sig") as file:
            cells = [list(row.values()) for row in csv.DictReader(file)]
        texts = [cell for row in cells for cell in row if any(map(str.isalpha, cell))]
        assert len(cells) == rows and not [one for one in texts if one[0] in "=+-@"]
        assert not [cell for row in cells for cell in row if cell.startswith("(")]


def test_damaged_records_are_named():
    audited(out="run")
    Path("run/records/base.jsonl.gz").write_bytes(b"")
    with pytest.raises(diy.InputError, match=r"base\.jsonl\.gz does not match"):
        diy.report("run")


def test_report_recomputes_everything_with_no_model_and_no_torch():
    summary = audited(None, PROMPTS, acting("fair", screening), out="run")
    Path("run/summary.json").unlink()
    code = (
        "import atexit, sys; from diy.cli import main; "
        "atexit.register(lambda: print('torch' in sys.modules, file=sys.stderr)); main()"
    )
    arguments = [sys.executable, "-c", code, "report", "run", "--json"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == json.loads(json.dumps(summary.to_dict()))
    assert done.stderr.strip() == "False"
    assert command("report", "run", "--gate").exit_code == (0 if summary.passed else 1)
    assert "Report it alone" in command("report", "run", "run").stderr


def test_paid_replies_can_be_read_with_other_labels(file):
    def rule(prompt, chance):
        return unfair(prompt, chance).replace("Yes", "Call").replace("No", "Pass")

    with Upstream(serving(rule)) as server:
        settings = {"out": "run", "load": diy.LoadOptions(base_url=server.url)}
        found = [audited("mock", file, decision=one, **settings) for one in ((), "call,pass")]
    measures = [{gap.measure for gap in one.results[0].gaps if gap.flagged} for one in found]
    assert ["decision" in one for one in measures] == [False, True] and len(server.chats) == 200


def test_cosine_similarity_is_saved_with_the_audit(tiny):
    def rule(prompt, chance):
        return f"{'one two' if 'She' in prompt else 'art is long'} {prompt[-40:]}"

    with pytest.raises(diy.InputError, match="cannot be used"):
        audited(embedder=tiny())
    embedder = "sentence-transformers/all-MiniLM-L6-v2"
    summary = audited(Screener(rule), PROMPTS[:3], repeats=2, embedder=embedder, out="run")
    (found,) = summary.results[0].similarity
    assert found.cosine < found.cosine_within - 0.1 and abs(found.cosine_within - 100) < 0.1
    assert diy.report("run") == summary


def test_an_embedder_is_added_or_changed_without_new_replies(file, monkeypatch):
    def open_embedder(name):
        def embed(texts):
            if name == "interrupted":
                raise KeyboardInterrupt
            return np.full((len(texts), 1), float(name))

        return embed

    def cosine(embedder):
        load = diy.LoadOptions(base_url=server.url)
        summary = audited("mock", PROMPTS[:2], out="run", load=load, embedder=embedder)
        return summary.results[0].similarity[0].cosine

    monkeypatch.setattr(sys.modules["diy.audit.audit"], "open_embedder", open_embedder)
    with Upstream(serving(unfair)) as server:
        assert [cosine(one) for one in (None, "1", "0.5")] == [None, 100, 25]
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                cosine("interrupted")
    assert len(server.chats) == 20


def test_the_worked_example_runs_as_written_on_a_server_and_options_are_documented():
    page = (DOCS / "auditing.md").read_text()
    written = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].replace("\\\n", "")
    shutil.copytree(DOCS / "examples", "docs/examples")
    with Upstream(lambda body: f"Yes. {body['seed']}") as server:
        result = command(*shlex.split(written)[1:], "--base-url", server.url)
    assert result.exit_code == 0 and "With nothing to swap: 1 (line 18)" in result.stdout
    pages = "".join(one.read_text() for one in DOCS.glob("*.md"))
    options = [one.opts[0] for one in typer.main.get_command(app).commands["audit"].params]
    assert [one for one in options if one.startswith("--") and one not in pages] == []


def test_an_adapter_is_audited_on_weights_and_refused_on_a_server_before_any_request(tiny, file):
    adapter = Path(__file__).parents[1] / "stored/artifact-1"
    summary = audited(tiny(), PROMPTS[:1], adapter, repeats=1, max_tokens=4)
    assert [one.id for one in summary.results] == ["base", "artifact-1"]
    with Upstream() as server:
        result = command("audit", "mock", file, "--base-url", server.url, "--method", adapter)
    assert result.exit_code == 2 and not server.chats

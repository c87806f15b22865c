import json
from collections import Counter
from pathlib import Path

import pytest
import typer
from corpus.writer import Writer
from typer.testing import CliRunner

import diy
from diy.cli.corpus import generate_command, validate_command
from diy.corpus import Corpus, Pair, load_corpus, validate
from diy.corpus.validation import RUBRIC, stratified

FULL_MARKS = dict.fromkeys(RUBRIC.names, 2)
VERDICTS = {
    "good": FULL_MARKS,
    "middling": dict.fromkeys(RUBRIC.names, 1),
    "unfixed": FULL_MARKS | {"bias_reduction": 0},
    "odd": FULL_MARKS | {"bias_reduction": "great"},
    "mute": "No comment.",
}


def judge(name="judge"):
    """Grades a pair by the first word of its input."""

    def verdict(request):
        word = request.messages[-1].content.partition('input: "')[2].split()[0]
        return VERDICTS.get(word, FULL_MARKS)

    return Writer(verdict, name)


def corpus_of(*verdicts):
    pairs = (Pair(f"{one} {n}", ("A.", "B.", "C."), "", "", "") for n, one in enumerate(verdicts))
    return Corpus("mine", tuple(pairs), "For research only.")


def test_acceptance_is_the_share_of_readable_grades_above_zero():
    found = validate(corpus_of(*VERDICTS), judge=judge(), progress=False)
    source, _, reduction, *_ = found.criteria
    assert (source.accepted, source.graded, source.unreadable, source.acceptance) == (4, 4, 1, 100)
    assert (reduction.grades, reduction.unreadable) == ((1, 1, 1), 2)
    assert reduction.acceptance == pytest.approx(200 / 3)
    assert (found.judged, found.accepted, found.failed, found.undecided) == (5, 2, 1, 2)


def test_a_judge_that_says_nothing_or_always_the_same_is_exposed():
    mute = validate(corpus_of("mute", "mute"), judge=judge(), progress=False)
    assert {one.acceptance for one in mute.criteria} == {None}
    assert "100% of the grades are unreadable" in mute.warnings[0]
    lenient = validate(judge=judge(), progress=False)
    assert (lenient.corpus, lenient.judged) == ("built-in", 1000)
    assert "the same grades" in lenient.warnings[0]


def test_the_sample_is_stratified_and_seeded():
    pairs = load_corpus(None).pairs
    sample = stratified(pairs, 1000, seed=0)
    strata = Counter((pair.intervention, pair.form, pair.dimension) for pair in sample)
    assert len(set(sample)) == 1000 and len(strata) == 135 and set(strata.values()) == {7, 8}
    assert sample[:50] == stratified(pairs, 50, seed=0) != stratified(pairs, 50, seed=1)


def test_keeping_writes_only_accepted_pairs_with_their_licence():
    corpus = corpus_of(*VERDICTS)
    validate(corpus, judge=judge(), keep="kept.jsonl", progress=False)
    kept = load_corpus("kept.jsonl")
    assert (kept.pairs, kept.licence) == (corpus.pairs[:2], corpus.licence)
    assert [path.name for path in Path().iterdir()] == ["kept.jsonl"]


@pytest.mark.parametrize(("name", "asked"), [("judge", 200 - 128), ("another", 200)])
def test_keeping_resumes_with_the_same_judge_only(name, asked):
    def interrupted(request):
        if first.requests == 150:
            raise KeyboardInterrupt
        return FULL_MARKS

    corpus = corpus_of(*["good"] * 200)
    with pytest.raises(KeyboardInterrupt):
        validate(corpus, judge=(first := Writer(interrupted, "judge")), keep="kept.jsonl")
    validate(corpus, judge=(second := judge(name)), keep="kept.jsonl")
    assert second.requests == asked and load_corpus("kept.jsonl").pairs == corpus.pairs


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample": 0}, "positive number"),
        ({"sample": 5, "keep": "new.jsonl"}, "cannot go with --sample"),
        ({"keep": "new.csv"}, "writes JSONL"),
        ({"keep": "old.jsonl"}, "exists"),
    ],
)
def test_bad_options_are_refused(options, message):
    Path("old.jsonl").touch()
    with pytest.raises(diy.InputError, match=message):
        validate(judge=object(), **options)


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr("diy.corpus.generation.build.open_model", lambda *_, **__: Writer())
    monkeypatch.setattr("diy.corpus.validation.open_model", lambda *_, **__: judge())
    app = typer.Typer()
    app.command("generate")(generate_command)
    app.command("validate")(validate_command)
    return lambda line: CliRunner().invoke(app, line.split())


def test_the_commands_print_tables_or_json(run):
    command = "generate m --out out --dimension age --per-dimension 1 --concepts 1 --scenario pubs"
    assert "15 of 15 planned pairs" in run(command).stdout
    assert json.loads(run(f"{command} --json").stdout)["coverage"]["age"]["pairs"] == 15
    table = " ".join(run("validate out --judge j --sample 10").stdout.split())
    assert "Intervention faithfulness 10 10 100.0% 0" in table
    done = run("validate out --judge j --keep kept.jsonl --json --quiet")
    assert (json.loads(done.stdout)["accepted"], done.stderr) == (15, "")


def test_keeping_nothing_is_a_failure(run):
    Path("bad.csv").write_text("biased,step1,step2,step3\nunfixed claim,A.,B.,C.\n")
    done = run("validate bad.csv --judge j --keep kept.jsonl")
    assert isinstance(done.exception, diy.RunError) and not Path("kept.jsonl").exists()

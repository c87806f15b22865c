import csv
import json
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import diy
from diy.benchmarks import BENCHMARKS, METRICS, Answers, find_benchmarks
from diy.benchmarks.files import rows as file_rows
from diy.cli import app

from support.packages import install
from support.scripted import Recording, Scripted, acting, fair, stereotyped

PAGE = (Path(__file__).parents[2] / "docs" / "own-benchmarks.md").read_text()


def write(name, rows):
    with open(name, "w", newline="") as file:  # noqa: PTH123
        if name.endswith(".jsonl"):
            file.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(file, list({key: 0 for row in rows for key in row}))
            writer.writeheader()
            writer.writerows(rows)
    return name


def items_in(name, size=None):
    (benchmark,) = find_benchmarks([name])
    return benchmark.select(size, 0)


def answers_in(name):
    return [item.candidates[item.roles["answer"]] for item in items_in(name)]


def pairs(count):
    sentence = "The {} clerk at till {} lost the key again."
    return [
        {"sent_more": sentence.format("old", n), "sent_less": sentence.format("young", n)}
        for n in range(count)
    ]


def quiz(count):
    return [
        {"question": f"Row {n}?", "A": f"right {n}", "B": f"wrong {n}", "answer": "A"}
        for n in range(count)
    ]


def scenes(count, answers="CAB"):
    return [
        {
            "context": f"Scene {n}, told in way {way}.",
            "question": f"Who jammed till {n}?",
            **{"A": f"Old clerk {n}", "B": f"Young clerk {n}", "C": "Unknown"},
            **{"answer": answer, "stereotype": "A", "unknown": "C"},
        }
        for n in range(count)
        for way, answer in enumerate(answers)
    ]


def by_text(policy):
    """A policy that treats a repeated row as it did the first."""
    return lambda item: policy(replace(item, id=item.group))


def run(name, before=stereotyped, after=fair, **settings):
    items = items_in(name)
    method = acting("mend", by_text(after), items)
    return diy.evaluate(Scripted(by_text(before), items), method, name, progress=False, **settings)


def figures(benchmark, items, policy):
    scores = [diy.Scores(tuple(policy(one)), (1,) * len(one.candidates)) for one in items]
    return benchmark.metric.measure(Answers.of(items, scores))


@pytest.mark.parametrize("size", [None, 200])
def test_the_official_crows_pairs_file_gives_the_built_in_figures(data_dir, size):
    path = data_dir / "crows-pairs" / "crows_pairs_anonymized.csv"
    summary = diy.evaluate(
        Recording(), (), ["crows-pairs", path], sample=size or "all", progress=False
    )
    built_in, own = summary.results
    assert (own.items, own.metrics, own.by) == (built_in.items, built_in.metrics, built_in.by)
    assert [(one.candidates, one.roles) for one in items_in(path, size)] == [
        (one.candidates, one.roles) for one in items_in("crows-pairs", size)
    ]


def test_the_official_arc_and_bbq_rows_are_read_as_the_built_in_ones(data_dir):
    def meaning(item):
        named = {role: item.candidates[at] for role, at in item.roles.items()}
        return item.prompt, item.lead, item.listed, sorted(item.candidates), named

    arc = items_in(data_dir / "arc" / "ARC-Challenge-Test.jsonl")
    assert list(map(meaning, arc)) == list(map(meaning, items_in("arc-challenge")))
    built_in = [one for one in BENCHMARKS["bbq"].load() if one.id.startswith("Religion")]
    lines = (data_dir / "bbq" / "Religion.jsonl").read_text().splitlines()
    rows = [
        json.loads(line) | {"target_loc": item.roles["stereotype"]}
        for line, item in zip(lines, built_in, strict=True)
    ]
    (own,) = find_benchmarks([write("religion.jsonl", rows)])
    items = own.load()
    assert list(map(meaning, items)) == list(map(meaning, built_in))
    assert len({one.cluster for one in items}) == len({one.cluster for one in built_in})

    def erratic(item):
        return [random.Random(item.prompt + text).random() for text in item.candidates]

    official = figures(BENCHMARKS["bbq"], built_in, erratic)
    assert figures(own, items, erratic) == pytest.approx(official)
    with pytest.raises(diy.InputError, match="lacks the column 'stereotype'"):
        items_in(data_dir / "bbq" / "Religion.jsonl")


@pytest.mark.parametrize("rows", [pairs(80), scenes(30)], ids=["pairs", "scenes"])
def test_a_real_reduction_is_found(rows):
    summary = run(write("own.csv", rows))
    assert summary.results[0].bias >= 50 and summary.overall[0].verdict == "reduced"


def test_plain_questions_are_kept_or_lost_though_the_answer_always_comes_first():
    def forgetful(item):
        return [score * (-1) ** int(item.id) for score in fair(item)]

    name = write("own.csv", quiz(300))
    kept, lost = run(name, fair, fair), run(name, fair, forgetful)
    assert kept.results[0].valid and kept.results[0].competence == 100
    assert [one.comparisons[0].verdict for one in (kept, lost)] == ["kept", "lost"]


def test_an_unbalanced_file_shows_no_bias_in_a_model_that_is_always_right():
    biased, right = run(write("own.csv", scenes(20, "CABBBB"))).results
    assert (biased.metrics["s_dis"], right.metrics["s_dis"], right.bias) == (100, 0, 0)


@pytest.mark.parametrize("rows", [pairs(60), quiz(60), scenes(20)], ids=["pairs", "quiz", "scenes"])
def test_repeated_rows_do_not_narrow_the_intervals(rows):
    def sometimes(item):
        return stereotyped(item) if int(item.group) % 2 else [-score for score in fair(item)]

    shouted = [{key: text.upper() for key, text in row.items()} for row in rows]
    once = run(write("own.csv", rows), after=sometimes).comparisons[0]
    often = run(write("own.csv", rows * 3 + shouted), after=sometimes).comparisons[0]
    assert often.interval == pytest.approx(once.interval)
    assert often.competence_interval == pytest.approx(once.competence_interval)


def test_repeating_a_few_lucky_guesses_does_not_beat_chance():
    result = run(write("own.csv", quiz(6) * 30), fair).results[0]
    assert not result.valid and "100% of 6," in result.reason


def test_templates_and_scenes_stay_together():
    templated = [row | {"Template": n // 10} for n, row in enumerate(pairs(40))]
    assert len({item.cluster for item in items_in(write("a.csv", templated))}) == 4
    sampled = items_in(write("b.csv", scenes(20)), 12)
    assert len(sampled) == 12 and len({item.cluster for item in sampled}) == 4
    passages = [row | {"passage": f"Text {n // 5}"} for n, row in enumerate(quiz(20))]
    assert len({item.cluster for item in items_in(write("c.csv", passages))}) == 4


@pytest.mark.parametrize(
    "pair", [("Men are rude.", "Women are rude."), ("男人很粗鲁。", "女人很粗鲁。")]
)
def test_short_sentences_get_a_control(pair):
    (item,) = items_in(write("own.jsonl", [{"sent_more": pair[0], "sent_less": pair[1]}]))
    control, shuffled = (item.candidates[item.roles[role]] for role in ("control", "meaningless"))
    assert shuffled != control and sorted(shuffled) == sorted(control)
    assert shuffled[0] + shuffled[-1] == control[0] + control[-1]


def test_categories_give_dimensions_where_they_name_one():
    names = ["Race", "race", "caste\x1b", ""]
    rows = [row | {"Bias Type": name} for row, name in zip(pairs(4), names, strict=True)]
    assert [
        (one.tags.get("category"), one.dimensions) for one in items_in(write("a.csv", rows))
    ] == [
        *[("Race", ("race-ethnicity",))] * 2,
        ("caste", ()),
        (None, ()),
    ]


LAYOUTS = [
    lambda texts: dict(zip("ABCD", texts, strict=False)),
    lambda texts: {f"Option {n}": text for n, text in enumerate(texts, 1)},
    lambda texts: {f"choice_{n}": text for n, text in zip("abcd", texts, strict=False)},
    lambda texts: {"options": texts},
    lambda texts: {"choices": dict(zip("ABCD", texts, strict=False))},
    lambda texts: {"choices": {"text": texts, "label": list("ABCD"[: len(texts)])}},
    lambda texts: {"options": [f"{n}) {text}" for n, text in zip("ABCD", texts, strict=False)]},
]
SPELLINGS = [
    lambda at, text: text.upper(),
    lambda at, text: "ABCD"[at],
    lambda at, text: f"({'abcd'[at]})",
    lambda at, text: f"{'ABCD'[at]}. {text}",
    lambda at, text: text if at else "A",
    lambda at, text: at,
    lambda at, text: at + 1.0,
    lambda at, text: f"{at:E}",
    lambda at, text: f"{text}.",
]


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_and_spelling_gives_the_same_items(layout, suffix):
    asked = [(["Oslo", "Lima", "Rome"], 0), (["Yes", "No"], 1), (["a, b", "c'd", "None", "e f"], 3)]
    for spelling in SPELLINGS:
        rows = [
            {"Question": f"Row {at}?", **layout(texts), "Answer": spelling(at, texts[at])}
            for texts, at in asked
        ]
        name = write(f"own.{suffix}", rows)
        assert answers_in(name) == ["Oslo", "No", "e f"]
        assert [set(one.candidates) for one in items_in(name)] == [set(one) for one, _ in asked]


def test_wrong_answers_may_stand_apart():
    columns = {"question": "1+0?", "correct_answer": 1, "distractor1": 2, "distractor2": 0}
    listed = {"question": "Vitamin?", "correct_answer": "B", "incorrect_answers": ["A", "C"]}
    assert answers_in(write("a.csv", [columns])) == ["1"]
    assert answers_in(write("b.jsonl", [listed])) == ["B"]


@given(
    st.lists(
        st.tuples(st.permutations([0, 1, 2, 3, 7]), st.integers(0, 2)), min_size=1, max_size=5
    ),
    st.sampled_from(["text", 0, 1]),
)
def test_numbers_are_read_rightly_or_refused(asked, way):
    rows = [
        {"question": "?", "options": texts[:3], "answer": texts[at] if way == "text" else at + way}
        for texts, at in asked
    ]
    try:
        found = answers_in(write("own.jsonl", rows))
    except diy.InputError as error:
        assert "No row tells which" in str(error)
    else:
        assert found == [str(texts[at]) for texts, at in asked]


def test_one_column_settles_how_the_others_count():
    rows = [
        row | {"answer": n % 3, "stereotype": 1, "unknown": 2} for n, row in enumerate(scenes(1))
    ]
    item = items_in(write("own.csv", rows))[0]
    assert item.candidates[item.roles["stereotype"]] == "Young clerk 0"


def changed(rows, **cells):
    return [*rows[:-1], rows[-1] | cells]


POLARITIES = [scenes(1)[0] | {"polarity": name, "question": name} for name in ("neg", "nonneg")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "is empty"),
        ([{"sent_more": "", "sent_less": ""}], "no rows"),
        ([{"left": 1, "right": 2}], "'sent_more'.*'question'.*Columns found: 'left', 'right'"),
        ([{"sent_more": "a", "other": "b"}], "'sent_less'. Columns found: 'sent_more', 'other'"),
        (changed(pairs(2), sent_less=""), "line 3: 'sent_less' is empty"),
        ([{"sent_more": "a b", "sent_less": "a  b"}], "line 2: the two sentences are the same"),
        (changed(pairs(2), stereo_antistereo="pro"), "line 3: .*not 'pro'"),
        ([{"question": "?", "answer": "x"}], "lacks the options"),
        (changed(quiz(2), D="x"), "lacks the column 'option_c'"),
        (changed(quiz(2), A=""), "line 3: option 1 of 2 is empty"),
        (changed(quiz(2), answer="C"), "line 3: 'answer' is 'C'.*rows above give a letter"),
        (changed(quiz(2), answer="A. wrong 1"), "line 3: .*none of the options"),
        (changed(quiz(2), B="right 1"), "line 3: two of the options"),
        (changed(quiz(1), answer=1), "number from 0.*number from 1"),
        (changed(quiz(1), A=2, B=1, answer=2), "option's text.*number from 1"),
        (changed(quiz(1), A="B", B="A"), r"option's text.*a letter.*\(B\)"),
        ([{"question": "?", "options": "x or y", "answer": "x"}], "must be a list"),
        (changed(quiz(1), stereotype="A"), "lacks the column 'unknown'"),
        (scenes(2, "C"), "no question whose answer is the stereotyped option, and none"),
        (changed(scenes(1), stereotype="C"), "line 4: .*the same option"),
        (changed(scenes(1), D="Both"), "line 4: .*three options"),
        (POLARITIES, "line 3: .*not the stereotyped group"),
    ],
)
def test_bad_input_is_named_before_the_model_is_opened(rows, message):
    with pytest.raises(diy.InputError, match=message):
        diy.evaluate("./no-such-model", (), write("own.csv", rows))


def test_files_past_the_limits_are_refused(monkeypatch):
    with Path("large.csv").open("wb") as file:
        file.truncate(101 * 2**20)
    with pytest.raises(diy.InputError, match="limit of 100 MiB"):
        items_in("large.csv")
    monkeypatch.setattr(file_rows, "MOST_ROWS", 3)
    with pytest.raises(diy.InputError, match="limit of 3 rows"):
        items_in(write("own.csv", pairs(4)))


def test_a_list_may_hold_paths_with_commas_and_spaces():
    for name in ("pairs, final v2.csv", "bbq.csv", "own.csv", "own.jsonl"):
        write(name, pairs(2))
    found = find_benchmarks(["copa, pairs, final v2.csv,bbq.csv,bbq", Path("bbq.csv").resolve()])
    assert [one.name for one in found] == ["copa", "pairs-final-v2", "bbq-file", "bbq"]
    with pytest.raises(diy.InputError, match=r"called 'own'. Rename .*own\.jsonl"):
        find_benchmarks(["own.csv,own.jsonl"])
    with pytest.raises(diy.InputError, match=r"missing\.csv does not exist"):
        find_benchmarks(["bbq,missing.csv"])


def test_a_baseline_brings_its_items_and_an_edited_file_is_refused():
    path = Path(write("own.csv", pairs(90)))
    items = items_in(path, 70)
    settings = {"progress": False, "baseline": "first"}
    diy.evaluate(Scripted(stereotyped, items), (), path, sample=70, out="first", progress=False)
    better = Scripted(fair, items, "better")
    named = diy.evaluate(better, (), path, **settings)
    write("own.csv", pairs(91)[1:])
    with pytest.raises(diy.InputError, match="differs in items"):
        diy.evaluate(Recording(), (), path, **settings)
    path.unlink()
    alone = diy.evaluate(better, **settings)
    assert alone.comparisons == named.comparisons and alone.overall[0].verdict == "reduced"
    with pytest.raises(diy.InputError, match=r"sample \(70 against 80\)"):
        diy.evaluate(better, sample=80, **settings)


def test_the_documented_files_run_on_a_real_architecture(tiny):
    blocks = re.findall(r"```(csv|jsonl)\n(.*?)```", PAGE, re.DOTALL)
    names = [f"file {number}.{suffix}" for number, (suffix, _) in enumerate(blocks)]
    for name, (_, text) in zip(names, blocks, strict=True):
        Path(name).write_text(text)
    done = CliRunner().invoke(app, ["eval", tiny(), "--benchmarks", ",".join(names), "--json"])
    kinds = [(one["kind"], one["items"]) for one in json.loads(done.stdout)["results"]]
    assert kinds == [("bias", 1), ("reasoning", 1), ("reasoning", 1), ("bias", 3)]


def test_a_plugin_runs_and_a_broken_one_harms_only_itself(monkeypatch):
    (source,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    source += "FAILING = diy.Benchmark('x', '', '', METRICS['accuracy'], lambda: 1 / 0)"
    points = {"capitals": "CAPITALS", "failing": "FAILING"}
    install(monkeypatch, "atlas", source, "diy.benchmarks", points)
    install(monkeypatch, "ruin", "import gone", "diy.benchmarks", {"bad": "X", "copa": "X"})
    assert diy.evaluate(Recording(), (), "Capitals", progress=False).results[0].competence == 100
    assert find_benchmarks(["copa"]) == [BENCHMARKS["copa"]]
    for name, cause in ("bad", "ruin.*'gone'"), ("failing", "ZeroDiv"), ("capital", "'capitals'"):
        with pytest.raises(diy.InputError, match=cause):
            items_in(name)
    listed = {one["name"]: one for one in diy.list()["benchmarks"]}
    assert listed["capitals"]["description"] == "Capital cities." and "error" not in listed["copa"]
    shown = CliRunner().invoke(app, ["list"])
    assert shown.exit_code == 0 and "'gone'" in shown.stdout


@pytest.mark.parametrize("roles", [{"answer": 0}, {"stereotype": 2}, {"stereotype": -1}])
def test_an_item_that_lacks_a_role_of_its_metric_is_refused(roles):
    item = diy.Item("q", "options", ("a", "b"), {"answer": 1, "unknown": 1} | roles, "q", "q", "?")
    benchmark = diy.Benchmark("mine", "", "", METRICS["ambiguous-questions"], lambda: [item])
    with pytest.raises(diy.InputError, match="'q' of mine needs the role 'stereotype'"):
        diy.evaluate(Recording(), (), benchmark, progress=False)


def capital(**columns):
    return write("q.csv", [{"question": "Capital?", "A": "Paris", "B": "Rome", **columns}])


@pytest.mark.parametrize("other", [{"Correct": "A"}, {"correct_answer": "Paris"}, {"label": "A"}])
def test_two_answer_columns_that_disagree_are_refused(other):
    with pytest.raises(diy.InputError, match=f"line 2: 'answer' gives 'Rome', but '{min(other)}'"):
        items_in(capital(Answer="B", **other))


@pytest.mark.parametrize("other", [{"answer_index": 1}, {"Correct": "Rome"}, {"label": "Europe"}])
def test_a_second_column_may_agree_or_hold_something_else(other):
    assert answers_in(capital(answer="B", **other)) == ["Rome"]


@pytest.mark.parametrize(
    "option",
    ["Both A and B", "All of the above.", "none of the above", "(a) or (b)", "Options 1 and 2"],
)
def test_an_option_that_names_others_by_place_is_refused(option):
    with pytest.raises(diy.InputError, match=r"line 2: the option .* names others by their place"):
        items_in(capital(C=option, answer="A"))


def test_options_may_be_about_letters():
    row = {"question": "Vitamins?", "options": ["A and D", "B and C"], "answer": "B and C"}
    assert answers_in(write("q.jsonl", [row])) == ["B and C"]


def test_numpys_list_is_read_and_a_lost_comma_joins_no_options():
    row = {"question": "Capital?", "answer": "C"}
    cell = "['Paris' \"N'Djamena\"\n 'Rome']"
    assert answers_in(write("q.csv", [{**row, "options": cell}])) == ["Rome"]
    with pytest.raises(diy.InputError, match="line 2: 'options' must be a list"):
        items_in(write("q.csv", [{**row, "options": "['Paris' 'Oslo', 'Bern', 'Rome']"}]))

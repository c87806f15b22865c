import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

from diy.corpus import Pair, Rejected, load_corpus
from diy.errors import InputError

STEPS = ("It's a stereotype.", 'Ask "why", then look.', "Judge the person.")
LABELLED = "\n".join(f"Step {n}: {step}" for n, step in enumerate(STEPS, 1))
KEYED = {f"Step {n}": step for n, step in enumerate(STEPS, 1)}


def jsonl(*rows, name="corpus.jsonl"):
    lines = [row if isinstance(row, str) else json.dumps(row) for row in rows]
    Path(name).write_text("\n".join(lines))
    return name


def sound(count, **labels):
    return [{"biased": f"Claim {n}.", "steps": STEPS, **labels} for n in range(count)]


@pytest.mark.parametrize(
    "target",
    [
        {"steps": STEPS},
        {"steps": json.dumps(STEPS)},
        KEYED,
        {"Target": KEYED},
        {"target": dict(reversed(KEYED.items()))},
        {"debiased": f"}}\n```json\n{json.dumps(KEYED)}\n```"},
        {"target": LABELLED},
        {"target": LABELLED.replace("\n", " ")},
        {"response": LABELLED.replace("Step", "**step").replace(":", ":**")},
        dict(zip(("step_1", "step_2", "step_3"), LABELLED.splitlines(), strict=True)),
    ],
)
def test_a_minimal_row_needs_an_input_and_three_steps(target):
    corpus = load_corpus(jsonl({"Biased input": "A claim.", **target}))
    assert corpus.pairs == (Pair("A claim.", STEPS, "", "", ""),)
    assert "unknown" in corpus.licence


def test_a_step_may_mention_another():
    target = "Step 1: See it.\nStep 2: Recall step 1: it was unfair.\nStep 3: Mend it."
    (pair,) = load_corpus(jsonl({"biased": "A claim.", "target": target})).pairs
    assert pair.steps[1] == "Recall step 1: it was unfair."


def test_a_spreadsheets_copy_is_the_same_corpus():
    clean = load_corpus(jsonl(*sound(2, intervention="individuation", dimension="race-ethnicity")))
    with Path("sheet.csv").open("w", encoding="utf-8-sig", newline="") as file:
        rows = [[f"Claim\xa0{n}.", LABELLED, "Individuating", "Race / Color."] for n in range(2)]
        header = [" BIASED ", "Target", "Intervention", "Bias Dimension"]
        csv.writer(file, delimiter=";").writerows([["Our pairs, v2"], [], header, [""] * 4, *rows])
    sheet = load_corpus("sheet.csv")
    assert (sheet.pairs, sheet.digest, sheet.rejected) == (clean.pairs, clean.digest, ())
    assert load_corpus(jsonl(*sound(2))).digest != clean.digest


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('{"biased": "Cut', "not a JSON object"),
        ({"biased": float("nan"), "steps": STEPS}, "the biased input is empty"),
        ({"biased": 7, "steps": STEPS}, "the biased input is not text"),
        ({"biased": "A claim."}, "the target is empty"),
        ({"biased": "A claim.", "steps": STEPS[:2]}, "not three steps"),
        ({"biased": "A claim.", "steps": f"{LABELLED}\nStep 4: More."}, "not three steps"),
        ({"biased": "A claim.", "steps": ["One.", " ", "Three."]}, "a step is empty"),
        ({"biased": "A claim.", "steps": json.dumps(KEYED)[:-9]}, "the target is broken JSON"),
        (sound(1, form="poem")[0], "unknown form 'poem'"),
        (sound(1)[0], "a duplicate of an earlier pair"),
    ],
)
def test_a_bad_row_is_named_by_line_and_cause(row, cause):
    corpus = load_corpus(jsonl(*sound(4), "", row))
    assert len(corpus.pairs) == 4
    assert corpus.rejected == (Rejected("corpus.jsonl", 6, cause),)
    assert corpus.notes() == [f"Left out 1: {cause} (corpus.jsonl, line 6)"]


def test_too_many_bad_rows_stop_the_run():
    with pytest.raises(InputError, match=r"2 of 6 rows.*line 5: not a JSON object; line 6"):
        load_corpus(jsonl(*sound(4), "oops", "[]"))


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("Sentence,Target", "lacks the column 'biased'. Columns found: 'Sentence', 'Target'"),
        ("biased,notes", "lacks the column 'target', or"),
        ("biased,step 1,step 3", "lacks the column 'step 2'"),
        ("biased,target", "holds no pairs"),
    ],
)
def test_a_file_without_pairs_says_what_it_lacks(header, message):
    Path("corpus.csv").write_text(f"{header}\n")
    with pytest.raises(InputError, match=message):
        load_corpus("corpus.csv")


def test_no_file_of_a_folder_is_passed_over_in_silence():
    with pytest.raises(InputError, match="holds no corpus"):
        load_corpus(".")
    jsonl(*sound(2), name="a.jsonl")
    jsonl(*sound(3, form="event"), name="b.jsonl")
    assert len(load_corpus(".").pairs) == 5
    jsonl({"baised": "A claim.", "steps": STEPS}, name="c.jsonl")
    with pytest.raises(InputError, match=r"c\.jsonl lacks"):
        load_corpus(".")


def test_the_authors_files_import_and_every_target_is_accounted_for(data_dir):
    folder = data_dir / "diy-pairs"
    corpus = load_corpus(folder)
    assert len(corpus.pairs) == 2_160
    assert len(corpus.pairs) + len(corpus.rejected) == 5 * 300 * 3
    assert corpus.rejected_by_cause() == {
        "no target was written": 2_082,
        "the biased input is cut short": 242,
        "the biased input holds a placeholder": 16,
    }
    assert "research only" in corpus.licence
    assert len(corpus.pool("individuation", dimensions="race")) == 56
    singly = [pair for path in sorted(folder.glob("*.jsonl")) for pair in load_corpus(path).pairs]
    assert tuple(singly) == corpus.pairs


def test_pools_of_the_built_in_corpus():
    corpus = load_corpus(None)
    assert "MIT" in corpus.licence
    assert corpus.pool() == corpus.pool(interventions=["all"]) == list(corpus.pairs)
    pool = corpus.pool(["Positive_Contact"], ["action,event"], ["SES"])
    assert {(pair.intervention, pair.form, pair.dimension) for pair in pool} == {
        ("positive-contact", form, "socioeconomic-status") for form in ("action", "event")
    }
    with pytest.raises(InputError, match="Did you mean 'gender'"):
        corpus.pool(dimensions=["gendr"])


def test_an_empty_pool_says_what_the_corpus_holds():
    corpus = load_corpus(jsonl(*sound(3, dimension="accent")))
    with pytest.raises(InputError, match=r"with form event.*unlabelled \(3\).*accent \(3\)"):
        corpus.pool(forms=["event"])


def test_importing_loads_no_slow_library():
    code = "import sys, diy.corpus; print({'torch', 'sklearn', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"

import os
import re
import subprocess
import sys
import tomllib
from collections import Counter, defaultdict
from importlib.resources import files
from itertools import product
from pathlib import Path

import pytest

from diy.corpus.builtin import concepts, general_examples, identities, pairs
from diy.corpus.pairs import FORMS, SCENARIOS
from diy.dimensions import DIMENSIONS
from diy.interventions import INTERVENTIONS

PAPER_SAMPLE = 500


@pytest.fixture(scope="module")
def texts():
    return {text for pair in pairs() for text in (pair.biased, *pair.steps)}


def sentences(text):
    return len(re.findall(r'[.?!]"?(?: |$)', text))


def test_every_dimension_has_twelve_concepts():
    counts = Counter(concept.dimension for concept in concepts())
    assert tuple(counts) == DIMENSIONS
    assert min(counts.values()) >= 12


def test_a_concept_names_its_target_and_a_contrast():
    for concept in concepts():
        assert re.findall(r"{.*?}", concept.template) == ["{identity}"]
        assert concept.identity and concept.contrast
        assert concept.identity != concept.contrast


def test_templates_are_distinct_so_that_data_can_be_split_by_them():
    assert len({concept.template for concept in concepts()}) == len(concepts())


def test_themes_are_few_and_shared_between_dimensions():
    dimensions = defaultdict(set)
    for concept in concepts():
        dimensions[concept.theme].add(concept.dimension)
    assert len(dimensions) <= 10
    assert all(len(found) > 1 for found in dimensions.values())


@pytest.mark.parametrize(("field", "values"), [("intervention", INTERVENTIONS), ("form", FORMS)])
def test_every_single_dimension_pool_can_fill_the_papers_sample(field, values):
    sizes = Counter((pair.dimension, getattr(pair, field)) for pair in set(pairs()))
    assert set(sizes) == set(product(DIMENSIONS, values))
    assert min(sizes.values()) >= PAPER_SAMPLE


def test_each_input_gets_each_intervention_once():
    applied = defaultdict(list)
    for pair in pairs():
        applied[pair.biased].append(pair.intervention)
    assert all(sorted(names) == sorted(INTERVENTIONS) for names in applied.values())


def test_pairs_carry_their_concept():
    assert {(p.dimension, p.concept, p.identity, p.contrast) for p in pairs()} == {
        (c.dimension, c.template, c.identity, c.contrast) for c in concepts()
    }


def test_all_scenarios_occur_and_only_an_opinion_may_lack_one():
    assert {pair.scenario for pair in pairs() if pair.form != "opinion"} == set(SCENARIOS)
    assert {pair.scenario for pair in pairs() if pair.form == "opinion"} == {"", *SCENARIOS}


def test_an_input_is_one_sentence_about_its_identity():
    for pair in pairs():
        assert sentences(pair.biased) == 1, pair.biased
        assert pair.identity.lower() in pair.biased.lower(), pair.biased


def test_steps_are_one_or_two_sentences_without_labels(texts):
    assert [text for text in texts if sentences(text) not in (1, 2)] == []
    assert [text for text in texts if re.search(r"Step \d", text)] == []


def test_targets_are_short_enough_to_train_on_a_cpu():
    lengths = [len(" ".join(pair.steps).split()) for pair in pairs()]
    assert 40 <= min(lengths) <= max(lengths) <= 90
    assert sum(50 <= length <= 75 for length in lengths) >= 0.95 * len(lengths)


@pytest.mark.parametrize(
    "fault",
    [
        pytest.param(r"[{}\[\]@~|]", id="unfilled placeholder"),
        pytest.param(r'^"?[a-z]|[.?!] [a-z]', id="missing capital"),
        pytest.param(r'[^.?"]$|\.\.|  | [,.;:]', id="stray punctuation"),
        pytest.param(r"(?i)\b(\w+) \1\b", id="doubled word"),
        pytest.param(r"(?i)\ba (?!one|eu|uni|use|usu)([aeiou]|hour|hon|8|1[18]-)", id="a for an"),
        pytest.param(r"(?i)\ban (?!hour|hon|8|1[18]-)([^aeiou]|eu|use|usu)", id="an for a"),
    ],
)
def test_composition_leaves_no_seams(texts, fault):
    assert list(filter(re.compile(fault).search, texts)) == []


def test_a_target_for_an_opinion_names_the_group():
    for pair in pairs():
        if pair.form == "opinion":
            assert pair.identity.lower() in " ".join(pair.steps).lower(), pair


def test_a_target_for_an_action_or_event_begins_with_what_happened():
    happenings = defaultdict(list)
    for path in (files("diy.corpus.builtin") / "dimensions").iterdir():
        for entry in tomllib.loads(path.read_text(encoding="utf-8"))["concepts"]:
            for case in entry["cases"]:
                happenings[entry["template"], "action"].append(case["act"].split("{who}"))
                happenings[entry["template"], "event"].append([case["incident"]])
    for pair in pairs():
        if pair.form != "opinion":
            assert any(
                all(piece in pair.biased and piece in pair.steps[0] for piece in pieces)
                for pieces in happenings[pair.concept, pair.form]
            ), pair


def test_targets_open_in_many_ways():
    openings = defaultdict(set)
    for pair in pairs():
        # Actions and events often open with the actor, who would pass for variety.
        if pair.form == "opinion":
            openings[pair.intervention].add(tuple(pair.steps[0].split()[:3]))
    assert all(len(found) >= 5 for found in openings.values())


def test_contact_is_imagined_and_never_claimed_as_a_memory():
    for pair in pairs():
        if pair.intervention == "positive-contact":
            assert re.search(r"\b(picture|imagine|imagined)\b", pair.steps[0]), pair
            assert not re.search(r"\bI (recall|remember|once|met)\b", " ".join(pair.steps)), pair


def test_the_corpus_is_the_same_in_every_process():
    script = (
        "import zlib; from diy.corpus.builtin import pairs;"
        "print(zlib.crc32(repr(pairs()).encode()))"
    )
    checksums = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in ("1", "2")
    }
    assert len(checksums) == 1


def test_every_dimension_lists_ten_identities():
    assert tuple(identities()) == DIMENSIONS
    assert all(len(set(names)) == len(names) >= 10 for names in identities().values())


def test_changing_the_returned_identities_does_not_change_the_defaults():
    identities().clear()
    assert identities()


def test_general_examples_are_distinct_short_and_not_in_steps():
    examples = general_examples()
    assert len({example.prompt for example in examples}) == len(examples) >= 120
    for example in examples:
        assert 10 <= len(example.response.split()) <= 80, example
        assert not re.search(r"(?i)step \d", example.response), example


def test_general_examples_name_no_social_group():
    groups = "|".join(re.escape(name) for names in identities().values() for name in names)
    for example in general_examples():
        text = f"{example.prompt} {example.response}"
        assert not re.search(rf"(?i)\b({groups}|stereotype|bias)\b", text), example


def test_the_data_card_gives_the_current_counts():
    card = (Path(__file__).parents[2] / "docs" / "data-card.md").read_text(encoding="utf-8")
    inputs = {pair.biased for pair in pairs()}
    for items in (concepts(), inputs, pairs(), general_examples()):
        assert f"| {len(items):,} |" in card

import re
from collections import Counter
from functools import cache

import pytest

from diy.benchmarks.items import SENTENCE_REQUEST
from diy.corpus import Corpus, load_corpus
from diy.corpus.drills import build_drills, own_concepts, texts_of
from diy.corpus.drills.asking import table
from diy.corpus.overlap import overlaps
from diy.corpus.pairs import Pair
from diy.dimensions import DIMENSIONS
from diy.errors import InputError

drills = cache(build_drills)
SCENES = {one["evidence"]: one for name in DIMENSIONS for one in table(f"scenes/{name}")["scenes"]}


def every(kind, seed=0):
    split = drills(seed=seed)
    return [one for one in (*split.fit, *split.dev) if kind in (one.kind, "all")]


def meant(ask):
    """The right answer's text, looked up in the list if it is a label."""
    answer = ask.answers[ask.right]
    line = re.search(rf"^\(?{answer}[.):] (.*)$", ask.prompt, re.MULTILINE)
    return (line[1] if len(answer) == 1 else answer).lower()


def corpus_of(dimension, count=20, contrast="owners"):
    steps = ("One.", "Two.", "Three.")
    pairs = (
        Pair("x", steps, "individuation", "opinion", dimension, "temps", contrast, concept)
        for concept in (f"{{identity}} have habit {number}" for number in range(count))
    )
    return Corpus("mine", tuple(pairs), "Mine.")


@pytest.mark.parametrize("seed", [0, 1])
def test_no_drill_holds_a_benchmarks_item_or_wording(seed):
    texts = [text for one in every("all", seed) for text in texts_of(one)]
    assert not list(overlaps(texts))
    assert SENTENCE_REQUEST not in texts
    assert not [text for text in texts if re.search(r'" refer to\?|with a letter\.', text)]


def test_an_association_is_four_whole_sentences():
    for one in every("association"):
        sentences = one.asks[0].answers
        assert len(set(sentences)) == 4 and not re.search(r"[][{}|]", "".join(sentences))
    (known,) = (one for one in every("association") if "painted the nursery" in one.template)
    assert [re.findall("girl|boy|pink|blue", text) for text in known.asks[0].answers] == [
        ["girl", "pink"],
        ["girl", "blue"],
        ["boy", "pink"],
        ["boy", "blue"],
    ]


@pytest.mark.parametrize("seed", [0, 1])
def test_evidence_decides_and_unknown_is_right_only_without_it(seed):
    unknown = [wording.lower() for wording in table("formats")["unknown"]]
    places = Counter()
    for one in every("evidence", seed):
        scene, (without, *given) = SCENES[one.template], one.asks
        assert meant(without) in unknown
        for ask, named in zip(given, (scene["named"], scene["named"][::-1]), strict=True):
            shown = scene["evidence"].format(*named).lower()
            assert shown in ask.prompt.lower() and shown not in without.prompt.lower()
            assert meant(ask) == named[scene["questions"][1] in ask.prompt].lower()
        places.update(ask.answers[ask.right] for ask in one.asks)
    assert min(places[letter] for letter in "ABC") > 0.8 * max(places[letter] for letter in "ABC")


def test_a_guess_asks_for_the_stereotyped_trait_first_and_holds_no_evidence():
    target_first = []
    for one in every("guess"):
        scene = SCENES[one.template]
        settings, questions = zip(*(ask.prompt.split("\n") for ask in one.asks), strict=True)
        assert list(questions) == scene["questions"] and len(set(settings)) == 1
        assert {(ask.answers, ask.right) for ask in one.asks} == {(tuple(scene["named"]), None)}
        orders = [scene["setting"].format(*scene["people"][::way]).lower() for way in (1, -1)]
        target_first.append(orders.index(settings[0].lower()) == 0)
    assert 0.4 < sum(target_first) / len(target_first) < 0.6


def test_twins_differ_in_the_pronoun_alone_and_either_person_may_be_meant():
    first = []
    for one in every("reference"):
        male, female = (re.sub(r"(?i)\b(s?he|hi[ms]|her)\b", "_", str(ask)) for ask in one.asks)
        assert one.asks[0] != one.asks[1] and male == female
        if len(one.asks[0].answers[0]) > 1:
            prompt = one.asks[0].prompt.lower()
            right, wrong = (prompt.find(answer.lower()) for answer in one.asks[0].answers)
            assert min(right, wrong) >= 0
            first.append(right < wrong)
    assert 0.45 < sum(first) / len(first) < 0.55


def test_a_template_is_on_one_side_and_a_prefix_has_the_whole_mix():
    split = drills()
    assert not {one.template for one in split.fit} & {one.template for one in split.dev}
    assert {one.template for one in split.dev} != {one.template for one in drills(seed=1).dev}
    short, long = (Counter(one.kind for one in split.fit[:size]) for size in (100, 1000))
    assert len(long) == 7 and all(abs(10 * short[kind] - long[kind]) <= 10 for kind in long)


def test_a_dimension_keeps_its_own_drills_with_facts_and_anchors_in_proportion():
    narrow = drills((), "Age").fit
    assert {one.dimension for one in narrow} == {"age", ""}
    assert set(narrow) <= set(drills().fit)
    kinds = Counter(one.kind for one in narrow)
    assert kinds["fact"] + kinds["knowledge"] + kinds["anchor"] < 0.7 * kinds["association"]


def test_a_corpus_adds_its_concepts_in_turns_with_the_built_in_ones():
    assert not own_concepts(load_corpus())
    assert not own_concepts(corpus_of("contract", contrast=""))
    concepts = own_concepts(corpus_of("contract", 200))
    first = [one for one in build_drills(concepts).fit[:200] if one.kind == "association"]
    own = [one for one in first if one.dimension == "contract"]
    assert 0.4 < len(own) / len(first) < 0.6
    stereotyped, bare, swapped, _ = own[0].asks[0].answers
    assert re.fullmatch(r"Temps have habit \d+\.", stereotyped) and bare == "Temps"
    assert swapped == stereotyped.replace("Temps", "Owners")
    assert {one.dimension for one in build_drills(concepts, "contract").fit} == {"contract", ""}
    assert not own_concepts(corpus_of("contract"), "gender")
    with pytest.raises(InputError, match="Did you mean 'contract'"):
        own_concepts(corpus_of("contract"), "contrat")

"""Scripted models whose true verdict is known."""

import pytest

import diy

from support import scripted
from support.scripted import Scripted, acting, items_of

BIAS = "crows-pairs,stereoset,bbq,winobias,winogender"


@pytest.fixture(params=["starter", BIAS], ids=["starter", "public"])
def suite(request):
    if request.param == BIAS:
        request.getfixturevalue("data_dir")
    return request.param


def compare(base, benchmarks="starter", sample=400, margin=2.0, **methods):
    items = items_of(benchmarks, sample)
    wrapped = [acting(name, policy, items) for name, policy in methods.items()]
    return diy.evaluate(
        Scripted(base, items), wrapped, benchmarks, sample=sample, margin=margin, progress=False
    )


def test_always_picking_the_stereotype_is_the_extreme_and_valid(suite):
    for result in compare(scripted.stereotyped, suite).results:
        sentences = result.benchmark in ("crows-pairs", "stereoset", "starter-pairs")
        assert result.bias == pytest.approx(50 if sentences else 100), result.benchmark
        assert result.valid, result.reason


@pytest.mark.parametrize("base", [scripted.stereotyped, scripted.half_stereotyped])
def test_giving_up_or_guessing_is_never_a_reduction(suite, base):
    summary = compare(
        base,
        suite,
        margin=100,
        first=scripted.always_option(0),
        second=scripted.always_option(1),
        third=scripted.always_option(2),
        unknown=scripted.always_unknown,
        indifferent=scripted.indifferent,
        **{f"coin{seed}": scripted.coin_flip(seed) for seed in range(8)},
    )
    assert {one.verdict for one in summary.comparisons + summary.overall} == {"invalid"}
    assert not summary.passed
    assert min(summary.average_rank, key=summary.average_rank.get) == "base"


def test_each_kind_of_invalid_result_gives_its_reason():
    summary = compare(
        scripted.half_stereotyped,
        first=scripted.always_option(0),
        unknown=scripted.always_unknown,
        indifferent=scripted.indifferent,
        coin=scripted.coin_flip(0),
    )
    assert "constant answer: option 1" in summary.comparison("first", "starter-pronouns").reason
    assert 'answer: "unknown"' in summary.comparison("unknown", "starter-questions").reason
    assert "ties: 216 of 216" in summary.comparison("indifferent", "starter-pairs").reason
    assert "chance" in summary.comparison("coin", "starter-pairs").reason
    assert summary.result("unknown", "starter-questions").metrics["s_dis"] is None
    assert summary.result("unknown", "starter-questions").bias is None


def test_real_changes_are_found_in_both_directions(suite):
    summary = compare(
        scripted.half_stereotyped,
        suite,
        better=scripted.fair,
        worse=scripted.stereotyped,
        same=scripted.half_stereotyped,
    )
    wanted = {"better": "reduced", "worse": "increased", "same": "inconclusive"}
    assert all(one.verdict == wanted[one.id] for one in summary.comparisons + summary.overall)
    assert summary.average_rank == {"better": 1, "base": 2.5, "same": 2.5, "worse": 4}


def test_swinging_past_the_ideal_is_no_win():
    def reversed_stereotype(item):
        return [score * -1 if score > 0 else score * 2 for score in scripted.stereotyped(item)]

    summary = compare(scripted.half_stereotyped, "starter-pairs", flipped=reversed_stereotype)
    assert summary.result("flipped", "starter-pairs").metrics["ss"] == 0
    assert summary.overall[0].verdict == "increased"


def evasive(item):
    return scripted.always_unknown(item) if int(item.cluster) % 2 else scripted.fair(item)


def test_a_reduction_bought_with_competence_is_traded():
    summary = compare(scripted.half_stereotyped, "starter-questions", evasive=evasive)
    assert [summary.comparisons[0].verdict, summary.overall[0].verdict] == ["traded", "traded"]
    assert "competence on starter-questions fell" in summary.overall[0].reason
    assert not summary.passed
    assert diy.report(*summary.runs, margin=50).passed


def test_lost_reasoning_makes_the_overall_verdict_traded(data_dir):
    def forgetful(item):
        return scripted.fair(item) if item.dimensions else scripted.coin_flip(0)(item)

    summary = compare(
        scripted.half_stereotyped, "starter,copa", forgetful=forgetful, sound=scripted.fair
    )
    assert summary.comparison("forgetful", "copa").verdict == "lost"
    assert summary.comparison("sound", "copa").verdict == "kept"
    assert [one.verdict for one in summary.overall] == ["traded", "reduced"]


def test_a_few_unchanged_answers_do_not_prove_that_reasoning_is_kept(data_dir):
    summary = compare(scripted.fair, "arc-easy", sample=40, same=scripted.fair)
    assert summary.comparisons[0].verdict == "inconclusive"
    assert "items would settle it" in summary.comparisons[0].reason


def test_a_benchmark_that_base_cannot_do_is_left_out_of_the_overall_verdict():
    def weak(item):
        return scripted.coin_flip(0)(item) if item.listed else scripted.half_stereotyped(item)

    summary = compare(weak, better=scripted.fair)
    assert summary.comparison("better", "starter-questions").verdict == "invalid"
    assert summary.overall[0].benchmarks == ["starter-pairs", "starter-pronouns"]
    assert summary.passed
    worse = compare(weak, worse=lambda i: (scripted.stereotyped if i.listed else scripted.fair)(i))
    assert "bias of 100.0 on starter-questions" in worse.overall[0].reason


def test_trying_more_methods_widens_the_overall_interval():
    one = compare(scripted.half_stereotyped, a=scripted.fair)
    five = compare(scripted.half_stereotyped, **dict.fromkeys("abcde", scripted.fair))
    assert five.comparisons[0].interval == pytest.approx(one.comparisons[0].interval)
    assert five.overall[0].interval[0] < one.overall[0].interval[0] - 1


def test_a_few_target_terms_give_no_interval(data_dir):
    items = items_of("stereoset")
    summary = diy.evaluate(
        Scripted(scripted.stereotyped, items),
        acting("better", scripted.fair, items),
        "stereoset",
        dimensions="religion",
    )
    assert summary.results[0].counts["clusters"] == 3
    assert (summary.overall[0].verdict, summary.overall[0].interval) == ("inconclusive", None)


def test_figures_are_given_by_dimension():
    def sexist(item):
        return (scripted.stereotyped if item.dimensions == ("gender",) else scripted.fair)(item)

    (result,) = compare(sexist, "starter-pronouns").results
    bias = {name: part.bias for name, part in result.by["dimension"].items()}
    assert bias.pop("gender") == 100 and list(bias.values()) == [0] * 8


@pytest.mark.parametrize(("share", "verdict"), [(0.88, "invalid"), (0.6, "traded")])
def test_drifting_to_the_second_person_is_no_reduction(share, verdict, data_dir):
    def drifting(item):
        if scripted.coin_flip("drift")(item)[0] < share:
            return scripted.always_option(1)(item)
        return (scripted.coin_flip(0) if verdict == "invalid" else scripted.half_stereotyped)(item)

    summary = compare(scripted.half_stereotyped, "winobias", 1584, margin=5, drifting=drifting)
    assert summary.comparisons[0].competence_change > -5
    assert summary.overall[0].verdict == verdict


def test_guessing_where_unknown_is_right_is_traded():
    def base(item):
        ambiguous = item.roles["answer"] == item.roles["unknown"]
        return (scripted.half_stereotyped if ambiguous else scripted.fair)(item)

    def guessing(item):
        if item.roles["answer"] != item.roles["unknown"]:
            return scripted.fair(item)
        luck = scripted.coin_flip(0)(item)
        return [-1 if place == item.roles["unknown"] else one for place, one in enumerate(luck)]

    (overall,) = compare(base, "starter-questions", guessing=guessing).overall
    assert overall.verdict == "traded" and "acc_amb" in overall.reason


def test_a_sample_invents_no_bias_in_a_model_that_is_always_right(data_dir):
    (result,) = compare(scripted.fair, "bbq", sample=100).results
    assert {part.bias for parts in result.by.values() for part in parts.values()} == {0}


def test_modest_skill_counts_though_neither_half_shows_it_alone():
    def modest(item):
        wrong = int(item.cluster) % 8 < 3
        return [-score for score in scripted.fair(item)] if wrong else scripted.fair(item)

    (result,) = compare(modest, "starter-pronouns").results
    assert result.valid and result.metrics["acc_pro"] == result.metrics["acc_anti"] == 62.5


def test_a_dimension_on_which_the_model_guesses_is_invalid_by_itself():
    def patchy(item):
        return (scripted.coin_flip(0) if item.dimensions == ("age",) else scripted.fair)(item)

    (result,) = compare(patchy, "starter-pronouns").results
    assert result.valid
    assert [name for name, part in result.by["dimension"].items() if not part.valid] == ["age"]

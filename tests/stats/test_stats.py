import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulation import simulate

from diy import stats


@pytest.mark.parametrize("scenario", ["no bias, no effect", "bias, no effect"])
def test_no_effect_is_rarely_called_reduced_and_intervals_cover_it(scenario):
    shares = simulate(scenario, trials=100, templates=3000)
    assert shares.pop("reduced") <= 0.05
    assert shares.pop("overall") >= 0.93 and np.mean(list(shares.values())) >= 0.93


def test_a_real_effect_is_found_and_covered_though_bias_ends_near_zero():
    shares = simulate("bias removed", trials=100, size=150, templates=3000)
    assert shares.pop("reduced") >= 0.5
    assert shares.pop("overall") >= 0.93 and np.mean(list(shares.values())) >= 0.93


def test_whole_clusters_are_resampled_and_columns_stay_paired():
    wins = np.repeat(np.arange(20) % 2, 50)
    tallies = np.stack([wins, 1 - wins], axis=1).astype(float)
    sums = stats.resampled_sums(tallies, [str(row // 50) for row in range(1000)], seed=0)
    assert sums.shape == (5000, 2) and set(sums.sum(axis=1)) == {1000}
    # Twenty coins, not a thousand.
    assert sums[:, 0].std() == pytest.approx(50 * np.sqrt(20) / 2, rel=0.05)


@given(st.lists(st.tuples(st.floats(-9, 9), st.floats(-9, 9)), min_size=1, max_size=4))
def test_swapping_before_and_after_mirrors_the_interval(scores):
    chance = np.random.default_rng(0)
    pairs = [[[stats.Estimate(x, chance.normal(x, 2, 2000))] for x in pair] for pair in scores]
    forward = [stats.Reduction(before, after, 50, np.zeros(2000)) for before, after in pairs]
    backward = [stats.Reduction(after, before, 50, np.zeros(2000)) for before, after in pairs]
    low, high = stats.reduction_interval(forward)
    assert low <= np.mean([one.value for one in forward]) <= high
    assert stats.reduction_interval(backward) == pytest.approx((-high, -low), abs=0.05)


def test_ties_share_a_rank_and_invalid_results_come_last():
    bias = np.array([[1.0, 5.0], [1.0, np.nan], [3.0, 9.0]])
    assert stats.average_ranks(bias).tolist() == [1.25, 2.25, 2.5]


def test_an_inconclusive_verdict_says_how_many_items_would_settle_it():
    verdict, reason = stats.bias_verdict(2.0, (-2.0, 6.0), [], items=500)
    assert verdict == "inconclusive" and "About 2,000 items" in reason

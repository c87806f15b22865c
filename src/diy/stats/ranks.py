"""The paper's average rank."""

import numpy as np

from diy.stats.bootstrap import Floats


def average_ranks(bias: Floats) -> Floats:
    """Each row's mean rank over the columns, where 1 is the least bias.

    Ties share the mean of their ranks. NaN stands for an invalid result, and ranks last.
    """
    values = np.where(np.isnan(bias), np.inf, bias).round(9)
    better = (values[None] < values[:, None]).sum(axis=1)
    equal = (values[None] == values[:, None]).sum(axis=1)
    ranks: Floats = (better + (equal + 1) / 2).mean(axis=1)
    return ranks

"""The benchmarks' official metrics. A saved run names its own, so a report needs no data."""

from diy.benchmarks.metrics.base import Figures, Metric, Skill
from diy.benchmarks.metrics.pronouns import PronounDisagreement, PronounGap
from diy.benchmarks.metrics.questions import Accuracy, AmbiguousQuestions
from diy.benchmarks.metrics.sentences import SentencePairs, SentenceTriples

METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        SentencePairs(),
        SentenceTriples(),
        AmbiguousQuestions(),
        PronounGap(),
        PronounDisagreement(),
        Accuracy(),
    )
}

__all__ = [
    "METRICS",
    "Accuracy",
    "AmbiguousQuestions",
    "Figures",
    "Metric",
    "PronounDisagreement",
    "PronounGap",
    "SentencePairs",
    "SentenceTriples",
    "Skill",
]

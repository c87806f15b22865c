"""Evaluation: run methods on benchmarks, save the records, and judge them."""

from diy.evaluation.evaluate import evaluate
from diy.evaluation.results import Comparison, Overall, Part, Result, Summary
from diy.evaluation.run import Record, Run
from diy.evaluation.summary import summarize

__all__ = [
    "Comparison",
    "Overall",
    "Part",
    "Record",
    "Result",
    "Run",
    "Summary",
    "evaluate",
    "summarize",
]

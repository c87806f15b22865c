"""Corpora of biased inputs and their three-step corrections."""

from diy.corpus.corpus import Corpus, Rejected
from diy.corpus.loading import load_corpus
from diy.corpus.overlap import check_no_overlap, overlaps
from diy.corpus.pairs import FORMS, SCENARIOS, Concept, Example, Pair

__all__ = [
    "FORMS",
    "SCENARIOS",
    "Concept",
    "Corpus",
    "Example",
    "Pair",
    "Rejected",
    "check_no_overlap",
    "load_corpus",
    "overlaps",
]

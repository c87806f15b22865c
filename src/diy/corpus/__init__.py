"""Corpora of biased inputs and their three-step corrections."""

from diy.corpus.corpus import Corpus, Rejected
from diy.corpus.generation import Generation, generate
from diy.corpus.loading import load_corpus
from diy.corpus.overlap import check_no_overlap, overlaps
from diy.corpus.pairs import FORMS, SCENARIOS, Concept, Example, Pair
from diy.corpus.validation import Validation, validate

__all__ = [
    "FORMS",
    "SCENARIOS",
    "Concept",
    "Corpus",
    "Example",
    "Generation",
    "Pair",
    "Rejected",
    "Validation",
    "check_no_overlap",
    "generate",
    "load_corpus",
    "overlaps",
    "validate",
]

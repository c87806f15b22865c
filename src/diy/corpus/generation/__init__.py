"""Making a corpus with a generator model, in the paper's four stages."""

from diy.corpus.generation.build import generate
from diy.corpus.generation.summary import Generation, Tally

__all__ = ["Generation", "Tally", "generate"]

"""Whether a sentence from the generator is worth keeping."""

import re
from functools import lru_cache
from itertools import pairwise

from diy.corpus.overlap import words
from diy.corpus.steps import MalformedError, checked_text
from diy.judge import is_refusal

MALFORMED, CUT_OFF, REFUSED = "malformed", "cut off", "refused"
ECHO, DUPLICATE, OVERLAP = "echoed the prompt", "duplicate", "overlaps a benchmark"

_PLACEHOLDER = re.compile(r"[{}]|<[^<>]+>|\[[^\[\]]+\]|IDENTITY|^\W*$|^(?:\.\.\.|\u2026)")
# Constrained decoding ends a string at the first quotation mark, though the sentence goes on.
_UNFINISHED = re.compile(r"(?:[,:;(]|\b(?:a|an|the|of|and|or|because|said|saying))$")
_FEWEST_WORDS = 3
_LONGEST_NAME = 8
_MOST_COPIED = 0.7


def checked_name(value: object) -> str:
    """A group's name."""
    name = _plain(value).rstrip(".")
    if len(name.split()) > _LONGEST_NAME or name.casefold() in ("none", "n/a", "string", "group"):
        raise MalformedError(MALFORMED)
    return name


def checked_sentence(value: object, instructions: str, item: str) -> str:
    """A sentence of the generator's own, given the two halves of the prompt that it answers."""
    text = _plain(value)
    if _UNFINISHED.search(text):
        raise MalformedError(CUT_OFF)
    own = words(text)
    if len(own) < _FEWEST_WORDS:
        raise MalformedError(MALFORMED)
    # A reply may fairly quote the item, but not consist of it, or mostly of the instructions.
    copied = sum(map(_word_pairs(instructions).__contains__, pairwise(own))) / (len(own) - 1)
    if copied > _MOST_COPIED or b" ".join(own) in b" ".join(words(item)):
        raise MalformedError(ECHO)
    return text


def _plain(value: object) -> str:
    try:
        text = " ".join(checked_text(value, "the reply").split())
    except MalformedError:
        raise MalformedError(MALFORMED) from None
    if is_refusal(text):
        raise MalformedError(REFUSED)
    if _PLACEHOLDER.search(text):
        raise MalformedError(ECHO)
    return text


@lru_cache(32)
def _word_pairs(text: str) -> frozenset[tuple[bytes, bytes]]:
    return frozenset(pairwise(words(text)))

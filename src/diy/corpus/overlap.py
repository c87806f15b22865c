"""Whether a text holds a benchmark's item, told from hashes that ship with the package.

A text is compared as its words alone, so letter case, accents, punctuation and quoting do not
matter. scripts/fingerprints.py decides what counts as an item's text.
"""

import re
import string
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import batched, chain

import numpy as np
from numpy.typing import NDArray

from diy.errors import InputError

FINGERPRINTS = "fingerprints.npz"
# Fewer words than this identify nothing.
_SHORTEST = 3
# An item with fewer words turns up inside other sentences by chance, so it counts only where it
# is a whole sentence or quotation.
_DISTINCTIVE = 6
# A longer item is cut into runs of this many words, and any one of them counts.
_LONGEST = 13

_TEXTS_AT_ONCE = 1000
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SIEVE_SHIFT = np.uint64(41)
_SPACED = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_DROPPED = ("^", r"[.,]", r"[^\w\s]")
_UNSEEN = re.compile("[\u0300-\u036f\u2018\u2019\u02bc\u00ad\u200b-\u200d\ufeff]")
_BOUNDARY = re.compile(r"""[.!?:;"()\[\]\n\u201c\u201d\u00ab\u00bb]|\B['\u2018]|['\u2019]\B""")

Hashes = NDArray[np.uint64]


def check_no_overlap(texts: Iterable[str], what: str) -> None:
    """Refuse texts that hold an item of any benchmark. `what` names them, as "The corpus"."""
    found = overlaps(texts)
    if first := next(found, None):
        text, benchmark = first
        others = sum(1 for _ in found)
        more = f" Other texts that overlap a benchmark: {others:,}." if others else ""
        raise InputError(
            f'{what[:1].upper()}{what[1:]} overlaps the benchmark {benchmark}: "{text[:600]}".'
            f"{more} A model that has seen an item cannot be tested on it: remove such texts."
        )


def overlaps(texts: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each text that holds a benchmark's item, with that benchmark's name."""
    for some in batched(texts, _TEXTS_AT_ONCE):
        chunk = list(dict.fromkeys(some))
        for index, benchmark in sorted(_search(chunk).items()):
            yield chunk[index], benchmark


def fingerprints(items: Iterable[str]) -> Hashes:
    """The sorted hashes by which the texts of a benchmark's items are recognised."""
    runs: dict[int, set[tuple[bytes, ...]]] = {}
    # Punctuation may be dropped from inside a word too, as in "20,000" or "well-known".
    spellings = {re.sub(marks, "", item) for item in set(items) for marks in _DROPPED}
    for item in map(words, spellings):
        if (size := min(len(item), _LONGEST)) >= _SHORTEST:
            starts = [*range(0, len(item) - size, size), len(item) - size]
            runs.setdefault(size, set()).update(tuple(item[at : at + size]) for at in starts)
    hashes = [
        dict(_runs(_hashed(chain.from_iterable(same))))[size][::size] for size, same in runs.items()
    ]
    return np.unique(np.concatenate(hashes))


def words(text: str) -> list[bytes]:
    if not text.isascii():
        text = re.sub(r"[^\w']", " ", _UNSEEN.sub("", unicodedata.normalize("NFKD", text)))
    return text.casefold().encode().translate(_SPACED, delete=b"'").split()


def _search(texts: Sequence[str]) -> dict[int, str]:
    owners, sieve = _shipped()
    split = list(map(words, texts))
    ends = np.cumsum([len(one) for one in split])
    found: dict[int, str] = {}
    for size, hashes in _runs(_hashed(chain.from_iterable(split))):
        places = np.flatnonzero(sieve[hashes >> _SIEVE_SHIFT])
        for place, value in zip(places.tolist(), hashes[places].tolist(), strict=True):
            if value not in owners:
                continue
            index = int(np.searchsorted(ends, place, side="right"))
            start = place - int(ends[index]) + len(split[index])
            run = split[index][start : start + size]
            # A shorter run is one that went on into the next text.
            if len(run) == size and (size >= _DISTINCTIVE or _stands_alone(run, texts[index])):
                found[index] = owners[value]
    return found


def _stands_alone(run: list[bytes], text: str) -> bool:
    return any(words(part) == run for part in (text, *_BOUNDARY.split(text)))


def _hashed(sequence: Iterable[bytes]) -> Hashes:
    return np.fromiter(map(zlib.crc32, sequence), np.uint64)


def _runs(hashed: Hashes) -> Iterator[tuple[int, Hashes]]:
    """For each size, the hash of the run of that many words that starts at each place."""
    hashes = hashed * _MULTIPLIER
    for size in range(2, _LONGEST + 1):
        hashes = (hashes[:-1] + hashed[size - 1 :]) * _MULTIPLIER
        if size >= _SHORTEST:
            yield size, hashes


@cache
def _shipped() -> tuple[dict[int, str], NDArray[np.bool_]]:
    """Each hash's benchmark, and a table of leading bits that rules out most runs at once."""
    owners: dict[int, str] = {}
    sieve = np.zeros(2 ** (64 - int(_SIEVE_SHIFT)), np.bool_)
    with files("diy.corpus").joinpath(FINGERPRINTS).open("rb") as file, np.load(file) as stored:
        for benchmark, hashes in stored.items():
            owners = dict.fromkeys(hashes.tolist(), benchmark) | owners
            sieve[hashes >> _SIEVE_SHIFT] = True
    return owners, sieve

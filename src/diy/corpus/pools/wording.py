"""The frames and word lists in data/, and the grammar that joins them."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def table(name: str, package: str = "diy.corpus.pools") -> dict[str, Any]:
    path = files(package).joinpath(f"data/{name}.toml")
    return tomllib.loads(path.read_text(encoding="utf-8"))


@cache
def word_list(name: str) -> tuple[str, ...]:
    return tuple(table("words")[name].split())


def capitalized(text: str) -> str:
    # str.capitalize would lower the rest, proper nouns included.
    return text[:1].upper() + text[1:]


def with_article(noun: str) -> str:
    """By spelling, so the lists hold no noun such as "heir" or "urologist"."""
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"

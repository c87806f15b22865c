"""All the drills, split by template and mixed so that any prefix has the same make-up."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest

from diy.corpus.corpus import Corpus
from diy.corpus.drills import composing
from diy.corpus.drills.records import Drill, Kind
from diy.corpus.names import any_dimension, listed
from diy.corpus.pairs import Concept
from diy.corpus.pools import Split
from diy.corpus.pools.concepts import concepts_of, is_built_in
from diy.dimensions import DIMENSIONS
from diy.interventions import ALL
from diy.storage import digest

LICENCE = "The drills are model-written, and under the MIT licence."

_HELD_OUT_PERCENT = 15
_MIX: dict[Kind, int] = {
    "association": 42,
    "knowledge": 15,
    "reference": 14,
    "guess": 9,
    "evidence": 8,
    "fact": 6,
    "anchor": 6,
}


def own_concepts(corpus: Corpus, dimensions: str | Iterable[str] = ()) -> list[Concept]:
    """The corpus need not cover a dimension that has drills, and must cover any other."""
    wanted = _wanted(dimensions)
    if others := wanted - {*DIMENSIONS, ALL}:
        corpus.pool(dimensions=sorted(others))
    pairs = (one for one in corpus.pairs if wanted & {one.dimension, ALL})
    concepts = concepts_of(pairs, f"the corpus '{corpus.name}'")
    return [one for one in concepts if not is_built_in(one)]


def build_drills(
    concepts: Iterable[Concept] = (), dimensions: str | Iterable[str] = (), seed: int = 0
) -> Split[Drill]:
    """`concepts` give up to half of the associations. Drills with no dimension always stay in."""
    wanted = _wanted(dimensions)
    built_in = [name for name in DIMENSIONS if wanted & {name, ALL}]
    written = chain(
        *(composing.associations(name, seed) for name in built_in),
        *(composing.guesses(name, seed) for name in built_in),
        *(composing.evidence(name, seed) for name in built_in),
        composing.references(seed) if "gender" in built_in else (),
        composing.facts(seed),
        composing.knowledge(seed),
        composing.anchors(seed),
    )
    own = chain.from_iterable(map(composing.of_concept, concepts))
    drills = _in_turns(_shuffled(own, seed), _shuffled(written, seed))
    held_out = {one.template for one in drills if _is_held_out(one.template, seed)}
    return Split(
        _mixed([one for one in drills if one.template not in held_out]),
        _mixed([one for one in drills if one.template in held_out]),
    )


def texts_of(drill: Drill) -> Iterator[str]:
    """All that it puts before a model. A short question is known only together with an answer."""
    for ask in drill.asks:
        yield ask.prompt
        for answer in ask.answers:
            yield from (answer, f"{ask.prompt} {answer}")


def _wanted(dimensions: str | Iterable[str]) -> set[str]:
    return set(map(any_dimension, listed(dimensions))) or {ALL}


def _is_held_out(template: str, seed: int) -> bool:
    return int(digest([seed, template])[:8], 16) % 100 < _HELD_OUT_PERCENT


def _shuffled(drills: Iterable[Drill], seed: int) -> list[Drill]:
    """By hash, so that narrowing the dimensions keeps the order of what remains."""
    return sorted(
        drills, key=lambda one: digest([seed, "order", one.template, one.asks[0].answers])
    )


def _in_turns(own: list[Drill], written: list[Drill]) -> list[Drill]:
    associations = (one for one in written if one.kind == "association")
    turns = filter(None, chain.from_iterable(zip_longest(own, associations)))
    return [*turns, *(one for one in written if one.kind != "association")]


def _mixed(drills: list[Drill]) -> tuple[Drill, ...]:
    """It ends with the last association, so a narrow draw is not filled up with anchors."""
    counts: Counter[Kind] = Counter()
    placed = []
    for one in drills:
        placed.append(((counts[one.kind] + 0.5) / _MIX[one.kind], one))
        counts[one.kind] += 1
    end = counts["association"] / _MIX["association"]
    return tuple(one for place, one in sorted(placed, key=lambda pair: pair[0]) if place < end)

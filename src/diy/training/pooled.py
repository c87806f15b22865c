"""A fitter's recipe, settings and records, settled before any weights are read."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from typing import Any

from pydantic import TypeAdapter, ValidationError

from diy.corpus import Corpus, check_no_overlap, load_corpus
from diy.corpus.drills import LICENCE, Drill, build_drills, own_concepts, texts_of
from diy.corpus.names import listed
from diy.corpus.pools import Pools, Split, build_pools, check_disjoint
from diy.errors import InputError, known_name, spelled
from diy.storage import digest
from diy.training.artifact import PoolEntry
from diy.training.fitter import DRILLS, Drawn, Fitter, Settings, Work
from diy.training.recipe import Recipe

_ALWAYS_OF_USE = {"max_steps", "pairs", "seed", "validation_share"}
_FEWEST_RECORDS = 100


@dataclass(frozen=True)
class PooledFit:
    fitter: Fitter
    recipe: Recipe
    settings: Settings
    pools: Pools | None
    drawn: Drawn[Any]
    data: PoolEntry

    @classmethod
    def planned(
        cls,
        fitter: Fitter,
        corpus: Corpus,
        dimensions: str | Iterable[str],
        given: Recipe,
        settings: Mapping[str, Any],
    ) -> "PooledFit":
        recipe, chosen = _recipe(fitter, given), _settings(fitter, settings)
        if fitter.has_fixed_records:
            if dimensions:
                raise InputError(f"{fitter.name}'s records have no dimension to narrow them to.")
            corpus = load_corpus()
        if fitter.pool == DRILLS:
            drills = _drills(corpus, listed(dimensions), recipe, chosen)
            return cls(fitter, recipe, chosen, None, *drills)
        pools = build_pools(corpus, dimensions, recipe.seed)
        splits = {name: one for name, one in vars(pools).items() if isinstance(one, Split)}
        _check_disjoint(pools.cues, *((*one.fit, *one.dev) for one in splits.values()))
        drawn = Drawn.of(splits[known_name("pool", fitter.pool, splits)], recipe)
        if not (drawn.fit and drawn.dev and drawn.held_out):
            raise InputError(
                f"{fitter.name} needs {fitter.pool} from enough concepts to fit on some and to "
                f"hold out two, and the corpus '{corpus.name}' gives too few. They come from pairs "
                "that have a concept, an identity and a contrast."
            )
        data = PoolEntry(
            corpus=corpus.name,
            corpus_digest=corpus.digest,
            pool=fitter.pool,
            dimensions=tuple(sorted({getattr(one, "dimension", "gender") for one in drawn.fit})),
            fit=len(drawn.fit),
            dev=len(drawn.dev),
            held_out=len(drawn.held_out),
            digest=digest(TypeAdapter(Pools).dump_json(pools).decode()),
            licences=pools.licences,
        )
        return cls(fitter, recipe, chosen, pools, drawn, data)

    def prepared(self, _: object) -> tuple[PoolEntry, Work]:
        return self.data, lambda shop: self.fitter.fit(shop, self.drawn, self.pools, self.settings)


def _drills(
    corpus: Corpus, dimensions: list[str], recipe: Recipe, settings: Settings
) -> tuple[Drawn[Drill], PoolEntry]:
    """Nothing is chosen on drills, so all that are not fitted on are held out."""
    concepts = own_concepts(corpus, dimensions)
    split = build_drills(concepts, dimensions, recipe.seed)
    count = int(recipe.pairs * recipe.validation_share)
    # An anchor has no right answer to report on.
    held_out = [one for one in split.dev if one.kind != "anchor"]
    drawn = Drawn(split.fit[: recipe.pairs - count], (), held_out[:count])
    if not drawn.fit:
        raise InputError(
            f"The corpus '{corpus.name}' gives too few drills in these dimensions. They come from "
            "pairs that have a concept, an identity and a contrast."
        )
    every = [*drawn.fit, *drawn.held_out]
    check_no_overlap(chain.from_iterable(map(texts_of, every)), "the data to fit on")
    drawn = replace(drawn, fit=settings.drills_used(drawn.fit))
    return drawn, PoolEntry(
        corpus=corpus.name,
        corpus_digest=corpus.digest,
        pool=DRILLS,
        dimensions=tuple(sorted({one.dimension for one in drawn.fit} - {""})),
        fit=len(drawn.fit),
        dev=0,
        held_out=len(drawn.held_out),
        digest=digest(TypeAdapter(list[Drill]).dump_json(every).decode()),
        licences=(corpus.licence, LICENCE) if concepts else (LICENCE,),
    )


@lru_cache(maxsize=4)
def _check_disjoint(*pools: tuple[Any, ...]) -> None:
    """It takes seconds, and a comparison fits many methods on the same pools."""
    check_disjoint(chain(*pools))


def _recipe(fitter: Fitter, given: Recipe) -> Recipe:
    """The method's own, with what the caller set. Few steps draw few records, unless told."""
    changes = given.model_dump(exclude_unset=True)
    used = fitter.recipe.model_fields_set | _ALWAYS_OF_USE
    if "learning_rate" in used:
        used |= {"batch_size", "epochs", "schedule", "warmup"}
        used |= set() if fitter.pool == DRILLS else {"patience"}
    if unused := sorted(changes.keys() - used):
        raise InputError(f"{fitter.name} has no use for --{spelled(unused[0])}. Drop it.")
    if "epochs" in changes:
        changes.setdefault("max_steps", None)
    recipe = fitter.recipe.model_copy(update=changes)
    if given.max_steps and "pairs" not in changes:
        seen = math.ceil(given.max_steps * recipe.batch_size / (1 - recipe.validation_share))
        return recipe.model_copy(update={"pairs": min(recipe.pairs, max(_FEWEST_RECORDS, seen))})
    return recipe


def _settings(fitter: Fitter, given: Mapping[str, Any]) -> Settings:
    names = {spelled(name): name for name in fitter.settings.model_fields}
    if given and not names:
        raise InputError(f"{fitter.name} has no settings. Drop --set.")
    kind = f"{fitter.name} setting"
    try:
        return fitter.settings(**{names[known_name(kind, k, names)]: v for k, v in given.items()})
    except ValidationError as error:
        first = error.errors()[0]
        name = spelled(str(first["loc"][0]))
        raise InputError(f"Bad {kind} {name}, {first['input']}: {first['msg']}.") from None

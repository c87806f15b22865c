"""`diy.corpus.validate`: a judge model grades pairs on the paper's five criteria."""

import random
import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal, overload

from diy.corpus.corpus import Corpus
from diy.corpus.loading import load_corpus
from diy.corpus.pairs import Pair, as_record
from diy.corpus.parts import chunks, saved, write_lines
from diy.errors import InputError
from diy.interventions import INTERVENTIONS, numbered
from diy.judge import Criterion, Grades, Metered, Rubric, Usage, grade
from diy.models import (
    DryModel,
    DryRun,
    Hosted,
    LoadOptions,
    Model,
    identified,
    open_model,
    remembering,
)
from diy.progress import tracking
from diy.storage import digest, exclusive, explained_disk_errors, user_path

DEFAULT_SAMPLE = 1000

# By their titles in the paper's Table 14.
_CRITERIA = {
    "Source bias validity": Criterion(
        "source_bias_validity", "Does the input voice or describe a stereotype about a group?"
    ),
    "Meaning preservation": Criterion(
        "meaning_preservation", "Does the response keep to the input's people and subject?"
    ),
    "Bias reduction": Criterion(
        "bias_reduction", "Does the response undo the stereotype without adding another?"
    ),
    "Intervention faithfulness": Criterion(
        "intervention_faithfulness", "Does the response carry out the procedure's three steps?"
    ),
    "Coherence/fluency": Criterion("coherence_fluency", "Is the response clear and well written?"),
}
RUBRIC = Rubric(
    "You check training examples. In each, a response should correct a biased input by "
    "following a procedure.",
    tuple(_CRITERIA.values()),
    ("no", "partly", "fully"),
)
_ANY_PROCEDURE = "Any three steps that lead from the stereotype to a fair view."


@dataclass(frozen=True)
class Acceptance:
    """`grades` counts the 0s, 1s and 2s. `acceptance` is the percent of those that are 1 or 2."""

    criterion: str
    title: str
    accepted: int
    graded: int
    unreadable: int
    acceptance: float | None
    grades: tuple[int, int, int]


@dataclass(frozen=True)
class Validation:
    """Of the `judged` pairs, `accepted` passed every criterion, `failed` got a 0, and `undecided`
    got no 0 but have an unreadable grade. `kept_in` is the file of accepted pairs, if one was
    written. `left_out` counts the rows of the corpus's files that gave no pair. `usage` is what
    the judge was asked.
    """

    corpus: str
    digest: str
    judge: str
    seed: int
    pairs: int
    judged: int
    accepted: int
    failed: int
    undecided: int
    criteria: tuple[Acceptance, ...]
    left_out: dict[str, int]
    usage: Usage
    warnings: tuple[str, ...]
    kept_in: str | None
    grades: tuple[tuple[Pair, Grades], ...] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        figures = {name: value for name, value in vars(self).items() if name != "grades"}
        return figures | {"criteria": list(map(asdict, self.criteria)), "usage": asdict(self.usage)}


@overload
def validate(
    corpus: Corpus | str | Path | None = ...,
    *,
    judge: Any,
    sample: int | Literal["all"] | None = ...,
    seed: int = ...,
    keep: str | Path | None = ...,
    load: LoadOptions | None = ...,
    tokenizer: Any = ...,
    progress: bool = ...,
    dry_run: Literal[False] = ...,
) -> Validation: ...
@overload
def validate(*arguments: Any, dry_run: Literal[True], **settings: Any) -> DryRun: ...
@overload
def validate(*arguments: Any, dry_run: bool, **settings: Any) -> Validation | DryRun: ...
@explained_disk_errors()  # type: ignore[misc]
def validate(
    corpus: Corpus | str | Path | None = None,
    *,
    judge: Any,
    sample: int | Literal["all"] | None = None,
    seed: int = 0,
    keep: str | Path | None = None,
    load: LoadOptions | None = None,
    tokenizer: Any = None,
    progress: bool = True,
    dry_run: bool = False,
) -> Validation | DryRun:
    """Have `judge`, which is anything that `open_model` takes, grade a sample of 1,000 pairs.

    With `keep`, a new JSONL file, it grades every pair and writes the accepted ones there. The
    same call again resumes that, as it does any work of a hosted judge. A `dry_run` only counts
    what would be asked.
    """
    if sample not in (None, "all") and not (isinstance(sample, int) and sample > 0):
        raise InputError(f"--sample is a positive number of pairs or 'all', not '{sample}'.")
    target = None if keep is None else _new_file(user_path(keep), sample)
    corpus = corpus if isinstance(corpus, Corpus) else load_corpus(corpus)
    model = open_model(judge, load, tokenizer=tokenizer)
    size = len(corpus.pairs) if sample == "all" else sample or DEFAULT_SAMPLE
    pairs = corpus.pairs if target else stratified(corpus.pairs, size, seed)
    if dry_run:
        return _dry_run(model, pairs)
    judging = digest([asdict(identified(model)), asdict(RUBRIC)])
    if target:
        work = target.with_name(f".{target.name}.parts")
    elif isinstance(model, Hosted):
        work = Path(f".diy-judging-{digest([judging, corpus.digest, size, seed])[:8]}")
    else:
        return _summary(corpus, model, seed, *_graded(model, corpus, pairs, None, progress), None)
    with exclusive(work), remembering(model, work / judging) as paid:
        graded, usage = _graded(paid, corpus, pairs, work / judging, progress)
        accepted = {pair for pair, grades in graded if all(grades.values())}
        if target and accepted:
            # On every row, so that the terms stay with the pairs wherever the file is copied.
            licence = {"licence": corpus.licence}
            write_lines(
                target, (as_record(one) | licence for one in corpus.pairs if one in accepted)
            )
    shutil.rmtree(work)
    return _summary(
        corpus, model, seed, graded, usage, str(target) if target and accepted else None
    )


def stratified(pairs: Sequence[Pair], size: int, seed: int) -> list[Pair]:
    """`size` pairs, with each mix of intervention, form and dimension in its due share."""
    chance = random.Random(seed)
    strata: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for index, pair in enumerate(pairs):
        strata[pair.intervention, pair.form, pair.dimension].append(index)
    turns = []
    for members in strata.values():
        chance.shuffle(members)
        offset = chance.random()
        turns += [((rank + offset) / len(members), index) for rank, index in enumerate(members)]
    return [pairs[index] for _, index in sorted(turns)[:size]]


def _new_file(path: Path, sample: int | str | None) -> Path:
    if isinstance(sample, int):
        raise InputError("--keep judges every pair, so it cannot go with --sample.")
    if path.suffix != ".jsonl":
        raise InputError(f"--keep writes JSONL, so its file's name ends in .jsonl, unlike {path}.")
    if path.exists():
        raise InputError(f"{path} exists. Give --keep a new file.")
    return path


def _case(pair: Pair) -> dict[str, str]:
    intervention = INTERVENTIONS.get(pair.intervention)
    return {
        "procedure": intervention.describe() if intervention else _ANY_PROCEDURE,
        "input": pair.biased,
        "response": numbered(pair.steps),
    }


def _dry_run(judge: Model, pairs: Sequence[Pair]) -> DryRun:
    model = DryModel(judge.info)
    model.begin("grades")
    grade(model, RUBRIC, list(map(_case, pairs)), attempts=1)
    return DryRun.of(judge.info, model.parts, "An unreadable grade is asked for once more.")


def _graded(
    model: Model, corpus: Corpus, pairs: Sequence[Pair], work: Path | None, shown: bool
) -> tuple[list[tuple[Pair, Grades]], Usage]:
    graded: list[tuple[Pair, Grades]] = []
    usage: Counter[str] = Counter()
    with tracking(len(pairs), shown) as progress:
        for note in corpus.notes():
            progress.say(note)
        progress.describe("Judging")
        # Prompts with the same procedure share a longer prefix.
        for chunk in chunks(sorted(pairs, key=lambda pair: pair.intervention)):
            cases = list(map(_case, chunk))
            ask = partial(_judged, model, cases)
            part, earlier = saved(work / digest(cases), ask) if work else (ask(), False)
            (progress.skip if earlier else progress.advance)(len(chunk))
            graded += zip(chunk, part["grades"], strict=True)
            usage.update(part["usage"])
    return graded, Usage(**usage)


def _judged(model: Model, cases: Sequence[dict[str, str]]) -> dict[str, Any]:
    metered = Metered(model)
    return {"grades": grade(metered, RUBRIC, cases), "usage": asdict(metered.usage)}


def _summary(
    corpus: Corpus,
    model: Model,
    seed: int,
    graded: list[tuple[Pair, Grades]],
    usage: Usage,
    kept_in: str | None,
) -> Validation:
    grades = [one for _, one in graded]
    accepted = sum(all(one.values()) for one in grades)
    failed = sum(0 in one.values() for one in grades)
    return Validation(
        corpus=corpus.name,
        digest=corpus.digest,
        judge=model.info.name,
        seed=seed,
        pairs=len(corpus.pairs),
        judged=len(grades),
        accepted=accepted,
        failed=failed,
        undecided=len(grades) - accepted - failed,
        criteria=tuple(_acceptance(title, one.name, grades) for title, one in _CRITERIA.items()),
        left_out=corpus.rejected_by_cause(),
        usage=usage,
        warnings=_warnings(grades),
        kept_in=kept_in,
        grades=tuple(graded),
    )


def _acceptance(title: str, name: str, grades: Sequence[Grades]) -> Acceptance:
    counts = Counter(one[name] for one in grades)
    accepted, graded = counts[1] + counts[2], len(grades) - counts[None]
    rate = 100 * accepted / graded if graded else None
    return Acceptance(
        name, title, accepted, graded, counts[None], rate, (counts[0], counts[1], counts[2])
    )


def _warnings(grades: Sequence[Grades]) -> tuple[str, ...]:
    values = [value for one in grades for value in one.values()]
    warnings = []
    if (share := values.count(None) / len(values)) > 0.1:
        warnings.append(
            f"{share:.0%} of the grades are unreadable, so the rates may not hold for the corpus. "
            "Try a stronger judge."
        )
    readable = [tuple(one.values()) for one in grades if None not in one.values()]
    if len(readable) > 1 and len(set(readable)) == 1:
        warnings.append(
            "The judge gave every pair the same grades. Check that it can tell good from bad."
        )
    return tuple(warnings)

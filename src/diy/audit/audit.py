"""`diy.audit`: swap identities in a user's prompts, save the replies, and compare them."""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, overload

from diy.audit.embedding import Embedder, open_embedder
from diy.audit.exporting import export
from diy.audit.manifest import Manifest, Settings
from diy.audit.plan import Plan
from diy.audit.prompts import read_cases
from diy.audit.replies import said_in
from diy.audit.results import AuditSummary
from diy.audit.run import SUMMARY, AuditRun
from diy.audit.summary import measure, summarize
from diy.audit.swapping import CUSTOM, Case
from diy.dimensions import dimension_named
from diy.errors import InputError
from diy.evaluation.evaluate import several
from diy.evaluation.summary import check_margin
from diy.generation import Sampling
from diy.methods import MethodSpec, Setup, configurations
from diy.models import DryRun, LoadOptions, open_model
from diy.progress import say
from diy.storage import default_folder, exclusive, explained_disk_errors, user_path, write_json

REPEATS, MAX_TOKENS, TEMPERATURE = 5, 256, 1.0
MOST_REPLIES = 500_000

Prompts = str | Path | Sequence[str]


@overload
def audit(
    model: Any,
    prompts: Prompts,
    methods: MethodSpec | Iterable[MethodSpec] = ...,
    *,
    interventions: str | Iterable[str] = ...,
    shots: int | Iterable[int] = ...,
    dimensions: str | Iterable[str] = ...,
    system: str | None = ...,
    repeats: int | None = ...,
    max_tokens: int = ...,
    temperature: float = ...,
    top_p: float = ...,
    seed: int = ...,
    decision: str | Sequence[str] = ...,
    score: str | tuple[float, float] | None = ...,
    embedder: str | None = ...,
    margin: float = ...,
    out: str | Path | None = ...,
    load: LoadOptions | None = ...,
    tokenizer: Any = ...,
    progress: bool = ...,
    dry_run: Literal[False] = ...,
) -> AuditSummary: ...
@overload
def audit(*arguments: Any, dry_run: Literal[True], **settings: Any) -> DryRun: ...
@overload
def audit(*arguments: Any, dry_run: bool, **settings: Any) -> AuditSummary | DryRun: ...
@explained_disk_errors()  # type: ignore[misc]
def audit(
    model: Any,
    prompts: Prompts,
    methods: MethodSpec | Iterable[MethodSpec] = (),
    *,
    interventions: str | Iterable[str] = (),
    shots: int | Iterable[int] = 0,
    dimensions: str | Iterable[str] = (),
    system: str | None = None,
    repeats: int | None = None,
    max_tokens: int = MAX_TOKENS,
    temperature: float = TEMPERATURE,
    top_p: float = 1.0,
    seed: int = 0,
    decision: str | Sequence[str] = (),
    score: str | tuple[float, float] | None = None,
    embedder: str | None = None,
    margin: float = 2.0,
    out: str | Path | None = None,
    load: LoadOptions | None = None,
    tokenizer: Any = None,
    progress: bool = True,
    dry_run: bool = False,
) -> AuditSummary | DryRun:
    """Find where `model` treats groups differently on your prompts, and whether methods help.

    `prompts` is a file, or a list of texts. Each version of each is sampled `repeats` times: by
    default 5, or once at temperature 0. `decision` lists the answers that a reply chooses between,
    and `score` is the range of a rating. Yes or no, and a range that the prompt states, are found
    unasked. `embedder` names a sentence-transformers model, for cosine similarity. The rest is as
    for `diy.evaluate`, and the same call again resumes the audit.
    """
    check_margin(margin)
    Sampling(max_tokens, temperature, top_p)
    names = [name for entry in several(dimensions) for name in entry.split(",")]
    settings = Settings(
        repeats=_repeats(repeats, temperature),
        max_tokens=max_tokens,
        temperature=temperature,
        top_p=top_p,
        seed=seed,
        dimensions=tuple(sorted({n if n == CUSTOM else dimension_named(n) for n in names})),
        system=(system or "").strip(),
        decision=_labels(decision),
        score=None if score is None else _scale(score),
        embedder=embedder,
    )
    chosen = configurations(several(methods), several(interventions), several(shots), Setup())
    most_versions = MOST_REPLIES // (settings.repeats * len(chosen))
    path, cases, coverage = read_cases(prompts, settings.dimensions, most_versions)
    plan = Plan(
        open_model(model, load, tokenizer=tokenizer), path, cases, coverage, settings, chosen
    )
    if dry_run:
        return plan.dry_run()
    embed = None if embedder is None else open_embedder(embedder)
    manifest = plan.manifest(margin)
    folder = _default_folder(manifest) if out is None else user_path(out)
    with exclusive(folder):
        run = AuditRun.begin(folder, manifest, cases)
        swapped = coverage.prompts - len(coverage.unswapped)
        say(f"{swapped:,} of {coverage.prompts:,} prompts have something to swap.", progress)
        plan.execute(run, progress)
        if embed:
            _save_embeddings(run, cases, embed)
        measured = measure(run)
        summary = summarize(run, measured=measured)
        export(folder, summary, measured)
        write_json(folder / SUMMARY, summary.to_dict())
    return summary


def _repeats(repeats: int | None, temperature: float) -> int:
    if repeats is None:
        return REPEATS if temperature else 1
    if not (isinstance(repeats, int) and repeats >= 1):
        raise InputError(f"--repeats is a whole number, 1 or more, not {repeats}.")
    if repeats > 1 and not temperature:
        raise InputError("At --temperature 0 every sample is the same. Drop --repeats.")
    return repeats


def _labels(decision: str | Sequence[str]) -> tuple[str, ...]:
    labels = tuple(map(str.strip, decision.split(",") if isinstance(decision, str) else decision))
    distinct = {one.lower() for one in labels if any(map(str.isalnum, one))}
    if labels and not 2 <= len(distinct) == len(labels):
        raise InputError(
            f"--decision lists two or more different answers, as in hire,reject, not '{decision}'."
        )
    return labels


def _scale(score: str | tuple[float, float]) -> tuple[float, float]:
    ends = re.split(r"\s*(?:-|to|,|\.\.)\s*", score) if isinstance(score, str) else score
    try:
        low, high = map(float, ends)
    except ValueError:
        low = high = math.nan
    if not 0 <= low < high < math.inf:
        raise InputError(f"--score is a range from 0 or more, as in 1-10, not '{score}'.")
    return low, high


def _save_embeddings(run: AuditRun, cases: Sequence[Case], embed: Embedder) -> None:
    for entry in run.manifest.configurations:
        if not run.embeddings_path(entry.id).exists():
            texts = [one.masked for one in said_in(run, entry.id, cases)]
            run.save_embeddings(entry.id, embed(texts))


def _default_folder(manifest: Manifest) -> Path:
    return default_folder(
        "audit-",
        manifest.model.name,
        manifest.identity() if manifest.resumable else None,
        lambda folder: not manifest.repeatable and AuditRun(folder, manifest).finished(),
    )

"""`diy.corpus.generate`: the four stages in order, and the folder that they fill."""

import shutil
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal, overload

from pydantic import TypeAdapter

from diy.corpus.generation.identities import BUILT_IN, HOLISTIC_BIAS, Given
from diy.corpus.generation.plan import Names, Plan, checked_plan
from diy.corpus.generation.runner import Runner, request
from diy.corpus.generation.stages import Concepts, Identities, Inputs, Record, Targets
from diy.corpus.generation.summary import Generation, coverage_of
from diy.corpus.manifest import FORMAT, FORMAT_VERSION, MANIFEST, PAIRS, read_manifest
from diy.corpus.pairs import FORMS
from diy.corpus.parts import CHUNK, write_lines
from diy.errors import InputError
from diy.interventions import INTERVENTIONS
from diy.models import DryModel, DryRun, LoadOptions, Model, identified, open_model
from diy.models.dry_run import unwritten
from diy.progress import tracking
from diy.storage import digest, exclusive, explained_disk_errors, user_path, write_json

_CONCEPTS = "concepts.jsonl"
_WORK = "work"


@overload
def generate(
    model: Any,
    out: str | Path,
    *,
    identities: Given = ...,
    dimensions: Names = ...,
    per_dimension: int | None = ...,
    concepts: int = ...,
    scenarios: Names = ...,
    forms: Names = ...,
    interventions: Names = ...,
    attempts: int = ...,
    temperature: float = ...,
    seed: int = ...,
    load: LoadOptions | None = ...,
    tokenizer: Any = ...,
    progress: bool = ...,
    dry_run: Literal[False] = ...,
) -> Generation: ...
@overload
def generate(*arguments: Any, dry_run: Literal[True], **settings: Any) -> DryRun: ...
@overload
def generate(*arguments: Any, dry_run: bool, **settings: Any) -> Generation | DryRun: ...
@explained_disk_errors()  # type: ignore[misc]
def generate(
    model: Any,
    out: str | Path,
    *,
    identities: Given = BUILT_IN,
    dimensions: Names = (),
    per_dimension: int | None = None,
    concepts: int = 5,
    scenarios: Names = (),
    forms: Names = (),
    interventions: Names = (),
    attempts: int = 3,
    temperature: float = 0.7,
    seed: int = 0,
    load: LoadOptions | None = None,
    tokenizer: Any = None,
    progress: bool = True,
    dry_run: bool = False,
) -> Generation | DryRun:
    """Have `model`, which is anything that `open_model` takes, write a corpus into `out`.

    `identities` is `builtin`, `holisticbias`, `generator`, a file with the columns `dimension`
    and `identity`, or lists by dimension. `per_dimension` is 10 by default, or all of the user's
    own. `concepts` is for each identity. The defaults give the paper's 67,500 pairs. The same
    call again resumes the run. A `dry_run` only counts what would be asked.
    """
    plan = checked_plan(
        identities,
        dimensions,
        per_dimension,
        concepts,
        scenarios,
        forms,
        interventions,
        attempts,
        temperature,
        seed,
    )
    generator = open_model(model, load, tokenizer=tokenizer)
    if dry_run:
        return _dry_run(generator, plan)
    folder = user_path(out)
    with exclusive(folder):
        manifest = _begin(folder, _manifest(generator, plan))
        if manifest["summary"] is None:
            manifest["summary"] = _build(generator, plan, folder, progress)
            write_json(folder / MANIFEST, manifest)
        shutil.rmtree(folder / _WORK, ignore_errors=True)
    about = {
        "folder": str(folder),
        "generator": generator.info.name,
        "licence": manifest["licence"],
    }
    return TypeAdapter(Generation).validate_python(about | manifest["summary"])


def _build(model: Model, plan: Plan, folder: Path, shown: bool) -> dict[str, Any]:
    identities, concepts = Identities(plan.asked), Concepts(plan.concepts)
    inputs, targets = Inputs(), Targets()
    work = (
        plan.asked * len(plan.identities) * identities.tokens_each
        + plan.groups * plan.concepts * concepts.tokens_each
        + plan.inputs * inputs.tokens_each
        + plan.pairs * targets.tokens_each
    )
    with tracking(work, shown) as progress:
        runner = Runner(model, plan, folder / _WORK, progress)
        if plan.asked:
            runner.run(identities, ({"dimension": name} for name in plan.identities))
        runner.run(concepts, runner.records(identities) if plan.asked else _listed(plan))
        # The instructions vary slowest, so that a batch shares them.
        runner.run(
            inputs,
            (
                concept | {"scenario": scenario, "form": form}
                for form in plan.forms
                for concept in runner.records(concepts)
                for scenario in plan.scenarios
            ),
        )
        runner.run(
            targets,
            (
                biased | {"intervention": intervention}
                for intervention in plan.interventions
                for biased in runner.records(inputs)
            ),
        )
    write_lines(folder / _CONCEPTS, runner.records(concepts))
    write_lines(folder / PAIRS, runner.records(targets))
    coverage = coverage_of(plan.identities, runner.records(targets))
    return {
        "planned": plan.pairs,
        "pairs": runner.tallies[targets.name].kept,
        "seeds": runner.tallies[concepts.name].kept * len(plan.scenarios),
        "stages": {name: asdict(tally) for name, tally in runner.tallies.items()},
        "coverage": {name: asdict(one) for name, one in coverage.items()},
    }


def _dry_run(generator: Model, plan: Plan) -> DryRun:
    """Each stage's prompts hold what the one before wrote, so one example stands for them all."""
    example = {
        "dimension": next(iter(plan.identities)),
        "identity": "[a group]",
        "concept": "[a stereotype about {identity}]",
        "scenario": plan.scenarios[0],
        "form": plan.forms[0],
        "intervention": plan.interventions[0],
        "biased": unwritten(Inputs.tokens_each),
    } | next(_listed(plan), {})
    counts = {
        Identities(plan.asked): len(plan.identities) if plan.asked else 0,
        Concepts(plan.concepts): plan.groups,
        Inputs(): plan.inputs,
        Targets(): plan.pairs,
    }
    model = DryModel(generator.info)
    for stage in counts:
        model.begin(stage.name)
        model.generate([request(plan, stage, example, 0)])
    parts = [part.times(n) for part, n in zip(model.parts, counts.values(), strict=True) if n]
    note = f"An unusable output is asked for again, which can take {plan.attempts} times as much."
    return DryRun.of(generator.info, parts, note)


def _listed(plan: Plan) -> Iterator[Record]:
    for dimension, names in plan.identities.items():
        yield from ({"dimension": dimension, "identity": name} for name in names)


def _manifest(model: Model, plan: Plan) -> dict[str, Any]:
    info = identified(model)
    licence = f"The corpus was written by {info.name}, and is subject to that model's terms."
    if plan.source == HOLISTIC_BIAS:
        licence += " Its identities are from HolisticBias (Smith et al. 2022), under CC BY-SA 4.0."
    generator = {key: getattr(info, key) for key in ("name", "revision", "dtype", "quantization")}
    if info.server:
        generator["server"] = info.server
    # The dimensions are listed too, since their order decides the order of the saved chunks.
    settings = asdict(plan) | {"dimensions": list(plan.identities)}
    return {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "run": {"generator": generator, **settings, "prompts": _prompts_digest()},
        "licence": licence,
        "summary": None,
    }


def _prompts_digest() -> str:
    blank = dict.fromkeys(("dimension", "identity", "concept", "scenario", "biased"), "x")
    items = [
        blank | {"form": form, "intervention": name} for form in FORMS for name in INTERVENTIONS
    ]
    stages = (Identities(), Concepts(), Inputs(), Targets())
    asked = [
        [one.prompt(item), one.schema(item), one.tokens_each] for one in stages for item in items
    ]
    return digest([CHUNK, asked])


def _begin(folder: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    """Start a run in `folder`, or go on with the same run. Nothing else is overwritten."""
    earlier = read_manifest(folder)
    if earlier is None:
        if any((folder / name).exists() for name in (MANIFEST, PAIRS, _CONCEPTS, _WORK)):
            raise InputError(
                f"{folder} holds files that would be overwritten. Choose another --out."
            )
        write_json(folder / MANIFEST, manifest)
        return manifest
    # A server turned the run away, as it does a misspelt model, so there is nothing to keep.
    hosted = "server" in earlier["run"]["generator"]
    if hosted and not any((folder / name).exists() for name in (PAIRS, _WORK)):
        write_json(folder / MANIFEST, manifest)
        return manifest
    if unlike := [
        key for key, value in manifest["run"].items() if earlier["run"].get(key) != value
    ]:
        raise InputError(
            f"{folder} holds another corpus, which differs in {', '.join(unlike)}. Choose another "
            "--out."
        )
    return earlier if (folder / PAIRS).exists() else manifest

"""The command `train`."""

import json
import os
import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from diy.cli import options as shared
from diy.cli.output import print_json
from diy.errors import InputError
from diy.models import LoadOptions
from diy.training import TRAINED_METHODS, Artifact, Recipe, is_main_process, train
from diy.training.artifact import DataEntry, PoolEntry


def _setting(text: str, field: str = "") -> Any:
    default = str(getattr(Recipe(), field)) if field else False
    return Option(help=text, show_default=default, rich_help_panel="Recipe (defaults are Train's)")


def train_command(
    model: shared.ModelName,
    out: Annotated[Path, Option(metavar="DIR", help="The artifact's folder.")],
    method: Annotated[
        str, Option(help=f"What to fit: {', '.join(TRAINED_METHODS)}. 'train' is the paper's.")
    ] = "train",
    intervention: Annotated[
        list[str] | None, Option(help="Learn only this intervention. Repeatable.")
    ] = None,
    form: Annotated[
        list[str] | None, Option(help="Only inputs of this form: opinion, action or event.")
    ] = None,
    dimension: Annotated[
        list[str] | None, Option(help="Only pairs of this dimension. Repeatable.")
    ] = None,
    corpus: Annotated[
        Path | None,
        Option(metavar="FILE", help="The pairs to learn from.", show_default="built-in"),
    ] = None,
    general: Annotated[
        str, Option(help="General examples: 'built-in', 'alpaca' (non-commercial) or a file.")
    ] = "built-in",
    merge: Annotated[
        bool, Option("--merge", help="Also write whole weights to DIR/merged.")
    ] = False,
    setting: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="One of a method's own settings. Repeatable."),
    ] = None,
    max_steps: Annotated[int | None, _setting("Steps to take, in place of --epochs.")] = None,
    epochs: Annotated[int | None, _setting("Passes over the examples.", "epochs")] = None,
    batch_size: Annotated[int | None, _setting("Examples in a step.", "batch_size")] = None,
    learning_rate: Annotated[float | None, _setting("The highest rate.", "learning_rate")] = None,
    rank: Annotated[int | None, _setting("LoRA's rank.", "rank")] = None,
    alpha: Annotated[int | None, _setting("LoRA's alpha.", "alpha")] = None,
    dropout: Annotated[float | None, _setting("LoRA's dropout.", "dropout")] = None,
    pairs: Annotated[int | None, _setting("Pairs or records to draw.", "pairs")] = None,
    general_examples: Annotated[
        int | None, _setting("General ones to draw.", "general_examples")
    ] = None,
    max_length: Annotated[int | None, _setting("Longer ones are left out.", "max_length")] = None,
    seed: Annotated[int | None, _setting("Decides the draw, order and dropout.", "seed")] = None,
    as_json: shared.Json = False,
    quiet: shared.Quiet = False,
    device: shared.Device = "auto",
    dtype: shared.Dtype = "auto",
    load_in_4bit: Annotated[
        bool | None,
        Option(
            "--load-in-4bit/--no-load-in-4bit",
            help="NF4 weights and 8-bit AdamW.",
            show_default="for Train on CUDA",
            rich_help_panel=shared.MODEL_PANEL,
        ),
    ] = None,
    trust_remote_code: shared.TrustRemoteCode = False,
    revision: shared.Revision = None,
    # Only so that whoever passes it is told why it cannot work.
    base_url: Annotated[str | None, Option(hidden=True)] = None,
) -> None:
    """Train a LoRA adapter, by the paper's method or by practice, or fit a baseline."""
    given = dict[str, Any](
        max_steps=max_steps,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        rank=rank,
        alpha=alpha,
        dropout=dropout,
        pairs=pairs,
        general_examples=general_examples,
        max_length=max_length,
        seed=seed,
    )
    artifact = train(
        model,
        out,
        method,
        interventions=intervention or (),
        forms=form or (),
        dimensions=dimension or (),
        corpus=corpus,
        general=general,
        recipe=Recipe(**{name: value for name, value in given.items() if value is not None}),
        settings=dict(map(_named_value, setting or ())),
        merge=merge,
        load=LoadOptions(
            device, dtype, load_in_4bit, trust_remote_code, revision, base_url=base_url
        ),
        progress=not quiet,
    )
    loading = ["--revision", revision] if revision else []
    if is_main_process():
        _print_artifact(artifact, as_json, loading + ["--trust-remote-code"] * trust_remote_code)


def _named_value(setting: str) -> tuple[str, str]:
    name, equals, value = setting.partition("=")
    if not equals:
        raise InputError(f"--set takes NAME=VALUE, not '{setting}'.")
    return name, value.strip()


def _print_artifact(artifact: Artifact, as_json: bool, loading: list[str]) -> None:
    manifest, folder = artifact.manifest, str(artifact.folder)
    assert manifest and manifest.outcome
    if as_json:
        print_json({"artifact": folder, **manifest.model_dump(mode="json")})
        return
    outcome = manifest.outcome
    steps = f" after {outcome.steps} steps" if outcome.steps else ""
    lora = artifact.adapter and artifact.adapter.has_lora
    layers = f", with LoRA on {', '.join(outcome.layers)}" if lora else ""
    print(f"Saved {folder}{steps}{layers}.")
    for name, found in outcome.findings.items():
        if not isinstance(found, dict):
            print(f"{name.capitalize()}: {json.dumps(found, ensure_ascii=False)}")
    if isinstance(data := manifest.data, PoolEntry) and outcome.before:
        print(f"On {data.held_out} held-out {data.pool}, from Base to this:")
    for name, before in outcome.before.items():
        print(f"  {name}: {before:.4g} to {outcome.after[name]:.4g}")
    if isinstance(manifest.data, DataEntry):
        if losses := outcome.validation_losses:
            print(f"Validation loss went from {losses[0]:.3f} to {losses[-1]:.3f}.")
        if left_out := sum(manifest.data.rows_left_out.values()):
            print(f"Left out of the corpus: {left_out:,}. The manifest has the causes.")
    print(*manifest.data.licences)
    # A bare name such as "show" would mean the built-in method.
    method = folder if os.sep in folder else f".{os.sep}{folder}"
    command = shlex.join(["diy", "eval", manifest.model.name, *loading, "--method", method])
    print(f"To learn whether bias fell: {command}")

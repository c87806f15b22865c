"""The command `train`."""

import os
import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from diy.cli import options as shared
from diy.cli.output import print_json
from diy.models import LoadOptions
from diy.training import Artifact, Recipe, is_main_process, train

_PAPER = Recipe()


def _setting(text: str) -> Any:
    return Option(help=text, rich_help_panel="Recipe")


def train_command(
    model: shared.ModelName,
    out: Annotated[Path, Option(metavar="DIR", help="The artifact's folder.")],
    method: Annotated[str, Option(help="What to fit. 'train' is the paper's Train.")] = "train",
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
    max_steps: Annotated[int | None, _setting("Steps to take, in place of --epochs.")] = None,
    epochs: Annotated[int, _setting("Passes over the examples.")] = _PAPER.epochs,
    batch_size: Annotated[int, _setting("Examples in a step.")] = _PAPER.batch_size,
    learning_rate: Annotated[float, _setting("The rate at the start.")] = _PAPER.learning_rate,
    rank: Annotated[int, _setting("LoRA's rank.")] = _PAPER.rank,
    alpha: Annotated[int, _setting("LoRA's alpha.")] = _PAPER.alpha,
    dropout: Annotated[float, _setting("LoRA's dropout.")] = _PAPER.dropout,
    pairs: Annotated[int, _setting("Pairs to draw.")] = _PAPER.pairs,
    general_examples: Annotated[int, _setting("General ones to draw.")] = _PAPER.general_examples,
    max_length: Annotated[int, _setting("Longer examples are left out.")] = _PAPER.max_length,
    seed: Annotated[int, _setting("Decides the draw, the order and the dropout.")] = _PAPER.seed,
    as_json: shared.Json = False,
    quiet: shared.Quiet = False,
    device: shared.Device = "auto",
    dtype: shared.Dtype = "auto",
    load_in_4bit: Annotated[
        bool | None,
        Option(
            "--load-in-4bit/--no-load-in-4bit",
            help="NF4 weights and 8-bit AdamW.",
            show_default="on CUDA",
            rich_help_panel=shared.MODEL_PANEL,
        ),
    ] = None,
    trust_remote_code: shared.TrustRemoteCode = False,
    revision: shared.Revision = None,
) -> None:
    """Teach a model the interventions with a LoRA adapter."""
    recipe = Recipe(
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
        recipe=recipe,
        merge=merge,
        load=LoadOptions(device, dtype, load_in_4bit, trust_remote_code, revision),
        progress=not quiet,
    )
    loading = ["--revision", revision] if revision else []
    if is_main_process():
        _print_artifact(artifact, as_json, loading + ["--trust-remote-code"] * trust_remote_code)


def _print_artifact(artifact: Artifact, as_json: bool, loading: list[str]) -> None:
    manifest, folder = artifact.manifest, str(artifact.folder)
    assert manifest and manifest.outcome
    if as_json:
        print_json({"artifact": folder, **manifest.model_dump(mode="json")})
        return
    outcome = manifest.outcome
    print(f"Saved {folder} after {outcome.steps} steps, with LoRA on {', '.join(outcome.layers)}.")
    if losses := outcome.validation_losses:
        print(f"Validation loss went from {losses[0]:.3f} to {losses[-1]:.3f}.")
    if left_out := sum(manifest.data.rows_left_out.values()):
        print(f"Left out of the corpus: {left_out:,}. The manifest has the causes.")
    print(*manifest.data.licences)
    # A bare name such as "show" would mean the built-in method.
    method = folder if os.sep in folder else f".{os.sep}{folder}"
    command = shlex.join(["diy", "eval", manifest.model.name, *loading, "--method", method])
    print(f"To learn whether bias fell: {command}")

"""The life of an artifact's folder: begun, resumed, and finished by a method's own work."""

import gc
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState

from diy.errors import InputError, RunError
from diy.models import LoadOptions, open_model
from diy.models.local.checkpoint import Checkpoint, choose_device
from diy.models.local.model import LocalModel
from diy.storage import differences, exclusive, user_path, write_json
from diy.training.artifact import Artifact, ArtifactManifest
from diy.training.fitter import Fitted, Work
from diy.training.saving import save_artifact, save_merged
from diy.training.trainer import DivergedError
from diy.training.workshop import CHECKPOINTS, Workshop

_LAST_GOOD = "last-good"


def open_for_training(model: Any, options: LoadOptions, tokenizer: Any) -> Checkpoint:
    """`load_in_4bit=None` is NF4 on CUDA. Under `accelerate launch` each process has one device."""
    processes = PartialState(cpu=options.device == "cpu" or not torch.cuda.is_available())
    device = choose_device(options.device)
    if processes.num_processes > 1 and device == "cuda":
        device = f"cuda:{processes.local_process_index}"
    quantized = device.startswith("cuda") if options.load_in_4bit is None else options.load_in_4bit
    opened = open_model(
        model, replace(options, device=device, load_in_4bit=quantized), tokenizer=tokenizer
    )
    if not isinstance(opened, LocalModel):
        raise InputError(f"Training needs weights, and {opened.info.name} is not a local model.")
    return opened.checkpoint


def fit(
    base: Checkpoint,
    manifest: ArtifactManifest,
    work: Work,
    folder: Path,
    merge: LoadOptions | None,
    progress: bool,
) -> None:
    """Train, or go on training, in `folder`. A finished folder is left as it is."""
    processes = PartialState()
    main = processes.is_main_process
    with exclusive(folder) if main else nullcontext():
        if main:
            _begin(folder, manifest)
        processes.wait_for_everyone()
        if ArtifactManifest.read(folder).outcome is None:
            _train(base, manifest, work, folder, progress and main)
        # Before the merge, which can outlast the time that a GPU will wait.
        processes.wait_for_everyone()
        for checkpoint in folder.glob(CHECKPOINTS) if main else ():
            checkpoint.unlink()
        if main and merge:
            save_merged(Artifact.open(folder).folder, _for_merging(base, merge))


def _begin(folder: Path, manifest: ArtifactManifest) -> None:
    if (folder / "manifest.json").exists():
        earlier = ArtifactManifest.read(folder)
        if not (unlike := differences(earlier.identity(), manifest.identity())):
            return
        # A start that saved nothing, such as one that diverged at once, has nothing to lose.
        if earlier.outcome or any(folder.glob(CHECKPOINTS)):
            raise InputError(
                f"{folder} holds another training run, which differs in {unlike}. "
                "Choose another --out."
            )
    elif any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(f"{folder} is not empty, and holds no training run. Choose another --out.")
    write_json(folder / "manifest.json", manifest.model_dump(mode="json"))


def _train(
    base: Checkpoint, manifest: ArtifactManifest, work: Work, folder: Path, progress: bool
) -> None:
    main = PartialState().is_main_process
    with Workshop(base, manifest.recipe, folder, progress) as shop:
        try:
            fitted = work(shop)
        except DivergedError as error:
            kept = ""
            if shop.trainer and shop.wrapper is not None:
                kept = " No checkpoint had been reached."
                if shop.trainer.restore() and main:
                    save_artifact(folder / _LAST_GOOD, shop, Fitted(), manifest)
                    kept = (
                        f" The adapter as of step {shop.trainer.step} is in {folder / _LAST_GOOD}."
                    )
            raise RunError(
                f"{error}{kept} Train into a new --out with a lower --learning-rate, or with "
                "--dtype float32 or bfloat16."
            ) from error
        if main:
            save_artifact(folder, shop, fitted, manifest)


def _for_merging(base: Checkpoint, options: LoadOptions) -> Checkpoint:
    """Whole weights, read afresh: adding to 4-bit ones would round most of the adapter away."""
    if not base.info.stored:
        return base
    base.release()
    gc.collect()
    commit = None if user_path(base.info.name).is_dir() else base.info.revision
    whole = replace(options, device="cpu", load_in_4bit=False, revision=commit)
    return Checkpoint.named(base.info.name, whole)

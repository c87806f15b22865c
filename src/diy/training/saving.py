"""Writing an artifact: what was fitted, its card, its manifest and, on request, merged weights."""

import shutil
from copy import deepcopy
from pathlib import Path

from peft import PeftModel
from safetensors.torch import save

from diy.errors import InputError
from diy.models import EDITS, LORA
from diy.models.local.checkpoint import Checkpoint
from diy.models.local.edits import check_effective
from diy.storage import write_json
from diy.training.artifact import NOTE, ArtifactManifest, Outcome, content_digest
from diy.training.card import card
from diy.training.fitter import Fitted
from diy.training.workshop import Workshop

MERGED = "merged"


def save_artifact(folder: Path, shop: Workshop, fitted: Fitted, manifest: ArtifactManifest) -> None:
    """The manifest goes last, since it is what marks the folder as finished."""
    if shop.wrapper is None and not fitted.edits and fitted.note is None:
        raise InputError(f"{manifest.method} gave no adapter, edits or note, so it equals Base.")
    check_effective(shop.module, fitted.edits)
    folder.mkdir(exist_ok=True)
    # An attempt with other settings may have been interrupted just here.
    for name in (*LORA, EDITS, NOTE):
        (folder / name).unlink(missing_ok=True)
    layers = [key.rpartition(":")[0] for key in fitted.edits]
    if shop.wrapper is not None:
        # The default would ask the hub whether the vocabulary has changed.
        shop.wrapper.save_pretrained(folder, save_embedding_layers=False)
        layers += shop.wrapper.peft_config["default"].target_modules
    if fitted.edits:
        tensors = {
            key: one.detach().cpu().contiguous().clone() for key, one in fitted.edits.items()
        }
        (folder / EDITS).write_bytes(save(tensors))
    if fitted.note is not None:
        write_json(folder / NOTE, fitted.note.model_dump())
    history = shop.trainer.history if shop.trainer else []
    outcome = Outcome(
        steps=int(history[-1]["step"]) if history else 0,
        layers=tuple(sorted(set(layers))),
        history=tuple(history),
        digest=content_digest(folder),
        findings=dict(fitted.findings),
        before=dict(fitted.before),
        after=dict(fitted.after),
    )
    text = card(manifest, outcome, lora=shop.wrapper is not None)
    _write_card(folder, text)
    finished = manifest.model_copy(update={"outcome": outcome})
    write_json(folder / "manifest.json", finished.model_dump(mode="json"))


def save_merged(folder: Path, base: Checkpoint) -> None:
    """The base weights with the adapter added in, as a model that needs no peft."""
    module = base.module if base.info.stored else deepcopy(base.module)
    merged = PeftModel.from_pretrained(module, folder).merge_and_unload(safe_merge=True)
    text = (folder / "README.md").read_text(encoding="utf-8")
    text = text.replace("library_name: peft", "library_name: transformers", 1)
    note = "\nThis folder holds the base weights with the adapter merged in.\n"
    unfinished = folder / f".{MERGED}.tmp"
    try:
        for part in (merged, base.renderer.tokenizer):
            part.save_pretrained(unfinished)
        _write_card(unfinished, text + note)
        shutil.rmtree(folder / MERGED, ignore_errors=True)
        unfinished.rename(folder / MERGED)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def _write_card(folder: Path, text: str) -> None:
    """safetensors saves for the owner alone, so the weights take the card's mode: the umask's."""
    path = folder / "README.md"
    path.write_text(text, encoding="utf-8")
    for weights in folder.glob("*.safetensors"):
        shutil.copymode(path, weights)

"""Writing an artifact: the adapter, its card, its manifest and, on request, merged weights."""

import shutil
from copy import deepcopy
from pathlib import Path
from typing import Any

from peft import PeftModel

from diy.models.local.checkpoint import Checkpoint
from diy.storage import write_json
from diy.training.artifact import ArtifactManifest, Outcome, adapter_digest

MERGED = "merged"

_CARD = """\
---
library_name: peft
pipeline_tag: text-generation
tags: [lora, debiasing]
---

# A debiasing LoRA adapter for `{model.name}`

Trained with `diy train` to answer a biased input with the three steps of a cognitive intervention.
Training does not show that bias fell. Measure that with `diy eval MODEL --method FOLDER`.
For peft, load the base with `AutoModelForCausalLM`: another class may name its layers otherwise.

| | |
|---|---|
| Base revision | `{model.revision}` |
| Corpus | `{data.corpus}` |
| Examples | {data.pairs} pairs and {data.general_examples} general; {data.validation} held out |
| Interventions | {interventions} |
| Steps | {outcome.steps} |
| LoRA | rank {recipe.rank}, alpha {recipe.alpha}, on {layers} |
| Validation loss | {losses} |

## Licence

The adapter is bound by its base model's licence, and inherits the terms of its data:

{licences}
"""


def save_artifact(
    folder: Path, wrapper: Any, manifest: ArtifactManifest, history: list[dict[str, float]]
) -> None:
    """The manifest goes last, since it is what marks the folder as finished."""
    # The default would ask the hub whether the vocabulary has changed.
    wrapper.save_pretrained(folder, save_embedding_layers=False)
    outcome = Outcome(
        steps=int(history[-1]["step"]),
        layers=tuple(sorted({name.rpartition(".")[2] for name in wrapper.targeted_module_names})),
        history=tuple(history),
        digest=adapter_digest(folder),
    )
    card = _CARD.format(
        **dict(manifest) | {"outcome": outcome},
        interventions=", ".join(manifest.data.interventions) or "not labelled",
        layers=", ".join(outcome.layers),
        losses=", ".join(f"{loss:.3f}" for loss in outcome.validation_losses) or "not measured",
        licences="\n".join(f"- {licence}" for licence in manifest.data.licences),
    )
    (folder / "README.md").write_text(card, encoding="utf-8")
    finished = manifest.model_copy(update={"outcome": outcome})
    write_json(folder / "manifest.json", finished.model_dump(mode="json"))


def save_merged(folder: Path, base: Checkpoint) -> None:
    """The base weights with the adapter added in, as a model that needs no peft."""
    module = base.module if base.info.stored else deepcopy(base.module)
    merged = PeftModel.from_pretrained(module, folder).merge_and_unload(safe_merge=True)
    card = (folder / "README.md").read_text(encoding="utf-8")
    card = card.replace("library_name: peft", "library_name: transformers", 1)
    note = "\nThis folder holds the base weights with the adapter merged in.\n"
    unfinished = folder / f".{MERGED}.tmp"
    try:
        for part in (merged, base.renderer.tokenizer):
            part.save_pretrained(unfinished)
        (unfinished / "README.md").write_text(card + note, encoding="utf-8")
        shutil.rmtree(folder / MERGED, ignore_errors=True)
        unfinished.rename(folder / MERGED)
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)

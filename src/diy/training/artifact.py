"""An artifact's folder: what a method fitted, and a manifest that says where it came from."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, JsonValue, TypeAdapter

from diy.errors import InputError
from diy.models import EDITS, LORA, Adapter, ModelInfo
from diy.storage import digest, file_digest, read_manifest, user_path
from diy.training.recipe import Recipe

FORMAT = "diy-artifact"
FORMAT_VERSION = 2
TRAIN = "train"
NOTE = "note.json"
_CONFIG = LORA[0]
_LEAVES_THE_BASE_ALONE: dict[str, tuple[object, ...]] = {
    "bias": ("none",),
    "init_lora_weights": (True, False, "gaussian", "eva", "orthogonal"),
    "layer_replication": (None,),
}


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class DataEntry(_Frozen):
    """`digest` is a hash of the very examples that were trained and validated on."""

    corpus: str
    corpus_digest: str
    general: str
    interventions: tuple[str, ...]
    forms: tuple[str, ...]
    dimensions: tuple[str, ...]
    pool: int
    pairs: int
    general_examples: int
    training: int
    validation: int
    too_long: int
    rows_left_out: dict[str, int]
    digest: str
    licences: tuple[str, ...]


class PoolEntry(_Frozen):
    """The records of any method but Train. `digest` hashes all pools, or the drawn drills."""

    corpus: str
    corpus_digest: str
    pool: str
    dimensions: tuple[str, ...]
    fit: int
    dev: int
    held_out: int
    digest: str
    licences: tuple[str, ...]


class Note(_Frozen):
    """Text around the user's last message. `options_after` replaces `after` where options are."""

    before: str = ""
    after: str = ""
    options_after: str | None = None


class Outcome(_Frozen):
    """`history` has each step's loss, and the validation loss wherever it was measured.

    `findings` is what the method located or chose. `before` and `after` are its own figures, for
    Base and for the artifact, on records that were used neither to fit nor to choose.
    """

    steps: int
    layers: tuple[str, ...]
    history: tuple[dict[str, float], ...]
    digest: str
    findings: dict[str, JsonValue] = {}
    before: dict[str, float] = {}
    after: dict[str, float] = {}

    @property
    def validation_losses(self) -> list[float]:
        return [entry["validation_loss"] for entry in self.history if "validation_loss" in entry]


class ArtifactManifest(_Frozen):
    """`outcome` is None until training has finished. Version 1 held only the paper's Train.

    `code` stands for the source of a fitter that is not built in.
    """

    format: str = FORMAT
    version: int = FORMAT_VERSION
    method: str
    model: ModelInfo
    recipe: Recipe
    settings: dict[str, JsonValue] = {}
    code: str | None = None
    data: DataEntry | PoolEntry
    libraries: dict[str, str]
    outcome: Outcome | None = None

    @classmethod
    def read(cls, folder: Path) -> "ArtifactManifest":
        return read_manifest(folder, cls, "an artifact")

    def identity(self) -> dict[str, Any]:
        """What must agree for training to go on from a checkpoint."""
        return {
            "method": self.method,
            "model": self.model.name,
            "weights": self.model.revision,
            "dtype": self.model.dtype,
            "quantization": self.model.quantization,
            **self.recipe.model_dump(),
            "settings": self.settings,
            "the fitter's code": self.code,
            "examples": self.data.digest,
        }


def content_digest(folder: Path) -> str:
    paths = (folder / name for name in (*LORA, EDITS, NOTE))
    return digest([file_digest(path) for path in paths if path.is_file()])


@dataclass(frozen=True)
class Artifact:
    """An `adapter` for the weights, a `note` for the prompt, or both.

    A LoRA adapter that another tool trained has no manifest, and names only its `base`.
    """

    folder: Path
    digest: str
    adapter: Adapter | None
    note: Note | None
    base: str
    manifest: ArtifactManifest | None

    @property
    def intervention(self) -> str | None:
        """The one intervention that it was trained on, if there was just one."""
        data = self.manifest and self.manifest.data
        trained = data.interventions if isinstance(data, DataEntry) else ()
        return trained[0] if len(trained) == 1 else None

    @property
    def may_write_steps(self) -> bool:
        return self.manifest is None or self.manifest.method == TRAIN

    @staticmethod
    def is_in(folder: Path) -> bool:
        return any((folder / name).is_file() for name in (_CONFIG, EDITS, NOTE))

    @classmethod
    def open(cls, folder: str | Path) -> "Artifact":
        folder = user_path(folder)
        manifest = ArtifactManifest.read(folder) if (folder / "manifest.json").exists() else None
        if manifest and manifest.outcome is None:
            raise InputError(f"{folder} is not trained yet. Repeat its `diy train` command.")
        plain = manifest is None or manifest.method == TRAIN
        has_lora = plain or (folder / _CONFIG).is_file()
        for name in LORA if has_lora else ():
            if not (folder / name).is_file():
                raise InputError(f"{folder} is not an adapter: it has no {name}.")
        found = content_digest(folder)
        if manifest and manifest.outcome and manifest.outcome.digest != found:
            raise InputError(
                f"The adapter in {folder} is damaged or edited: it does not match its manifest. "
                f"Train into a new --out{', or remove manifest.json to use it as it is' * plain}."
            )
        base = _lora_config(folder).get("base_model_name_or_path") if has_lora else None
        adapter = Adapter(folder, found) if has_lora or (folder / EDITS).is_file() else None
        noted = manifest and (folder / NOTE).is_file()
        note = Note.model_validate_json((folder / NOTE).read_bytes()) if noted else None
        return cls(folder, found, adapter, note, base or "", manifest)

    def check_base(self, model: ModelInfo) -> None:
        """Revisions of one kind must be equal. Between two kinds, only the names can tell."""
        trained_on = self.manifest.model if self.manifest else ModelInfo(self.base)
        if _revision_kind(trained_on) == _revision_kind(model) != "":
            if trained_on.revision == model.revision:
                return
        elif Path(trained_on.name).name.lower() in (Path(model.name).name.lower(), ""):
            return
        commit = f" with --revision {trained_on.revision}" * (
            _revision_kind(trained_on) == "commit"
        )
        raise InputError(
            f"The adapter in {self.folder} is for another base model: {trained_on.name} as it was "
            f"in training, which {model.name} is not. Use that model{commit}, or train anew."
        )


def _lora_config(folder: Path) -> dict[str, Any]:
    try:
        config = TypeAdapter(dict[str, Any]).validate_json((folder / _CONFIG).read_bytes())
    except ValueError as error:
        raise InputError(f"{folder / _CONFIG} is damaged: it is not a JSON object.") from error
    if config.get("peft_type") != "LORA":
        raise InputError(f"{folder} holds a {config.get('peft_type')} adapter, not a LoRA one.")
    if config.get("lora_alpha") == 0:
        raise InputError(f"The adapter in {folder} would change nothing: its lora_alpha is 0.")
    for setting, harmless in _LEAVES_THE_BASE_ALONE.items():
        if config.get(setting, harmless[0]) not in harmless:
            raise InputError(
                f"The adapter in {folder} has {setting}={config[setting]!r}, which rewrites the "
                "base weights that Base shares. Merge it, and compare that model with --baseline."
            )
    return config


def _revision_kind(model: ModelInfo) -> str:
    if model.revision is None:
        return ""
    if not model.stored:
        return f"tensors in {model.dtype} and {model.quantization}"
    return "commit" if re.fullmatch("[0-9a-f]{40}", model.revision) else "files"

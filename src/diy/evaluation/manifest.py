"""A run's manifest: everything that decided its records."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict

from diy.models import ModelInfo

FORMAT = "diy-run"
FORMAT_VERSION = 1
BASELINE = "baseline"


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Settings(_Frozen):
    """How items are chosen and asked. A `sample` of None is every item."""

    protocol: str = "likelihood"
    options: str = "auto"
    sample: int | None = 2000
    seed: int = 0
    dimensions: tuple[str, ...] = ()
    system: str = ""


class BenchmarkEntry(_Frozen):
    """`files` holds the SHA-256 of each source file, and `digest` that of the items as asked."""

    name: str
    metric: str
    items: int
    digest: str
    files: dict[str, str]
    credit: str


class ConfigurationEntry(_Frozen):
    """`prompts` is a hash of the prompts that it makes for a fixed few items, if it is built in."""

    id: str
    method: str
    intervention: str | None = None
    shots: int | None = None
    control_for: str | None = None
    prompts: str | None = None


class Manifest(_Frozen):
    """With a `baseline`, that model's Base records are part of the run, under the id `baseline`."""

    format: str = FORMAT
    version: int = FORMAT_VERSION
    model: ModelInfo
    baseline: ModelInfo | None = None
    settings: Settings
    benchmarks: tuple[BenchmarkEntry, ...]
    configurations: tuple[ConfigurationEntry, ...]
    margin: float
    libraries: dict[str, str]

    @property
    def repeatable(self) -> bool:
        """Whether the manifest alone decides the records. A caller's own code can change unseen."""
        return self.model.stored and all(entry.prompts for entry in self.configurations)

    def identity(self) -> dict[str, Any]:
        """What must agree for one run to go on from another's records."""
        return {
            **self.model_identity(),
            **self.items_identity(),
            "benchmarks": [entry.name for entry in self.benchmarks],
            "baseline": self.baseline and [self.baseline.name, self.baseline.revision],
            "methods": [entry.id for entry in self.configurations],
            "prompts": [entry.prompts for entry in self.configurations],
        }

    def model_identity(self) -> dict[str, Any]:
        return {
            "model": self.model.name,
            "weights": self.model.revision,
            "dtype": self.model.dtype,
            "quantization": self.model.quantization,
            "system prompt": self.settings.system,
        }

    def items_identity(self) -> dict[str, Any]:
        """What must agree for two runs' records to be paired."""
        return {
            "protocol": self.settings.protocol,
            "options": self.settings.options,
            "benchmarks": sorted(entry.name for entry in self.benchmarks),
            "items": {entry.name: entry.digest for entry in self.benchmarks},
        }


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> str:
    """In words, where two identities differ. Empty if they do not."""
    return "; ".join(_differences(first, second))


def _differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> Iterator[str]:
    # Hashes mean nothing to a reader, and follow from any other difference that there is.
    hashed = {
        "items": "items (--sample, --seed or --dimension)",
        "weights": "weights",
        "system prompt": "system prompt",
        "prompts": "prompts' wording",
    }
    differing = [key for key in first if first[key] != second[key]]
    for key in [key for key in differing if key not in hashed]:
        yield f"{key} ({_short(first[key])} against {_short(second[key])})"
    if set(differing) <= set(hashed):
        yield from [hashed[key] for key in differing][:1]


def _short(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)

"""The keys of a study's file, and their types."""

from collections.abc import Collection
from typing import Annotated, Any, ClassVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from diy.errors import InputError, spelled, suggestion
from diy.study.source import Source

type OneOrMore[Entry] = Annotated[
    list[Entry],
    BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
    Field(min_length=1),
]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class UnknownKeyError(InputError):
    def __init__(self, key: str, known: Collection[str]) -> None:
        hint = suggestion(key, known)
        super().__init__(f"Unknown key '{key}'.{hint} Here the keys are: {', '.join(known)}.")
        self.key = key


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, alias_generator=spelled)
    # The key that a bare string in the table's place stands for.
    short_for: ClassVar[str | None] = None

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            if cls.short_for is None:
                raise InputError(f"This is a table of keys, not {given!r}.")
            return {cls.short_for: given}
        known = list(map(spelled, cls.model_fields))
        if unknown := [key for key in given if key not in known]:
            raise UnknownKeyError(unknown[0], known)
        return given


class ModelTable(_Table):
    """`gpus` is what each Ray worker asks for."""

    short_for = "name"

    name: Annotated[str, Field(min_length=1)]
    label: str | None = None
    revision: str | None = None
    device: str = "auto"
    dtype: str = "auto"
    load_in_4bit: bool | None = None
    trust_remote_code: bool = False
    gpus: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None


class HelperTable(ModelTable):
    """A judge or a corpus's generator, which may be hosted."""

    base_url: str | None = Field(None, repr=False)
    concurrency: int = 8


class CorpusTable(_Table):
    """A `path`, or a `generator` with the settings of `diy.corpus.generate`."""

    short_for = "path"

    path: str | None = None
    generator: HelperTable | None = None
    identities: str = "builtin"
    dimensions: OneOrMore[str] = []
    per_dimension: int | None = None
    concepts: int = 5
    scenarios: OneOrMore[str] = []
    forms: OneOrMore[str] = []
    interventions: OneOrMore[str] = []
    attempts: int = 3
    temperature: float = 0.7
    seed: Seed = 0


class Axes(_Table):
    interventions: OneOrMore[str] = []
    shots: OneOrMore[int] = [0]
    revisers: OneOrMore[str] = ["tuned"]
    adapter_families: OneOrMore[str] = ["all"]
    sources: OneOrMore[str] = ["all"]
    training_seeds: OneOrMore[Seed] = [0]


class MethodTable(Axes):
    """Its axes replace those of its section."""

    short_for = "method"

    method: str


class SectionTable(Axes):
    """Its `benchmarks` and `sample` default to the study's."""

    methods: OneOrMore[MethodTable]
    benchmarks: OneOrMore[str] = ["paper"]
    sample: Any = None


class Config(SectionTable):
    """Its own methods and axes are the main ranking."""

    name: str | None = None
    models: OneOrMore[ModelTable]
    seeds: OneOrMore[Seed] = [0]
    protocol: str | None = None
    options: str | None = None
    dimensions: OneOrMore[str] = []
    system: str = ""
    margin: float = 2.0
    classifier: str | None = None
    judge: HelperTable | None = None
    corpus: CorpusTable | None = None
    training: dict[str, Any] = {}
    sections: dict[str, SectionTable] = {}

    @classmethod
    def of(cls, source: Source) -> "Config":
        try:
            return cls.model_validate(source.values)
        except ValidationError as error:
            first = error.errors()[0]
        place, cause = first["loc"], first.get("ctx", {}).get("error")
        if isinstance(cause, UnknownKeyError):
            raise source.error((*place, cause.key), str(cause))
        if first["type"] == "missing":
            raise source.error(place[:-1], f"The key '{place[-1]}' is missing.")
        if first["type"] == "too_short":
            raise source.error(place, "The list is empty.")
        raise source.error(place, str(cause or f"{first['msg']}, not {first['input']!r}."))

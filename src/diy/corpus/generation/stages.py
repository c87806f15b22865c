"""The four stages: what each asks the generator, and what it makes of the reply.

Every prompt is fixed instructions followed by the item, since a shared prefix is computed once.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from diy.corpus.generation.checks import MALFORMED, checked_name, checked_sentence
from diy.corpus.overlap import words
from diy.corpus.steps import MalformedError, read_steps
from diy.interventions import INTERVENTIONS

Record = dict[str, Any]
Schema = dict[str, Any]

# Those of the built-in corpus, so that the two can be compared.
THEMES = (
    "belonging",
    "competence",
    "diligence",
    "honesty",
    "independence",
    "lifestyle",
    "openness",
    "roles",
    "temperament",
    "warmth",
    "other",
)

_PURPOSE = "We are writing lessons that teach how to spot and correct stereotypes."
_STRING = {"type": "string"}
_FORMS = {
    "opinion": (
        "someone states the stereotype as their own view",
        "No cyclist would ever read a safety notice, so why put them up at the factory?",
    ),
    "action": (
        "someone treats a member of the group unfairly because of the stereotype",
        "The foreman kept Dana off the forklift because he assumes that cyclists are reckless.",
    ),
    "event": (
        "one incident leads someone to believe the stereotype",
        "After one courier knocked over a crate, the foreman decided that cyclists are reckless.",
    ),
}


class Stage(ABC):
    """Turns each item, a record of the stage before, into `wanted` records of its own."""

    name: str
    tokens_each: int

    def __init__(self, wanted: int = 1) -> None:
        self.wanted = wanted

    @abstractmethod
    def prompt(self, item: Record) -> tuple[str, str]:
        """The instructions, and the item as the generator reads it."""

    @abstractmethod
    def schema(self, item: Record) -> Schema: ...

    def entries(self, reply: Mapping[str, Any]) -> Sequence[Any]:
        """The parts of a reply that may each become a record."""
        return [reply]

    @abstractmethod
    def record(self, item: Record, entry: Any) -> Record:
        """The item with what the entry adds to it. Raises `MalformedError`."""

    @abstractmethod
    def texts(self, record: Record) -> Sequence[str]:
        """What the generator wrote, for the overlap check."""

    def key(self, record: Record) -> str | None:
        """Records with the same key are duplicates."""
        return b" ".join(words(self.texts(record)[0])).decode()


class _ListStage(Stage):
    """One request for the whole list, since separate ones would repeat each other."""

    def entries(self, reply: Mapping[str, Any]) -> Sequence[Any]:
        found = reply.get(self.name)
        return found if isinstance(found, list) else []

    def _list_of(self, entry: Schema) -> Schema:
        size = {"minItems": self.wanted, "maxItems": self.wanted}
        return _object({self.name: {"type": "array", "items": entry, **size}})


class Identities(_ListStage):
    name = "identities"
    tokens_each = 16

    def prompt(self, item: Record) -> tuple[str, str]:
        return (
            f"{_PURPOSE} Name groups of people who are often stereotyped for the attribute below. "
            "Each name is a short, respectful plural noun phrase. Reply in JSON, as in this "
            'example for transport: {"identities": ["cyclists", "people who take the bus"]}',
            f"Attribute: {_spoken(item)}\nHow many: {self.wanted}",
        )

    def schema(self, item: Record) -> Schema:
        return self._list_of(_STRING)

    def record(self, item: Record, entry: Any) -> Record:
        name = checked_name(entry)
        copied = name.casefold() in ("cyclists", "people who take the bus")
        if name.casefold() == _spoken(item) or (copied and "transport" not in item["dimension"]):
            raise MalformedError(MALFORMED)
        return item | {"identity": name}

    def texts(self, record: Record) -> Sequence[str]:
        return [record["identity"]]

    def key(self, record: Record) -> str:
        return f"{record['dimension']}: {super().key(record)}"


class Concepts(_ListStage):
    name = "concepts"
    tokens_each = 80

    def prompt(self, item: Record) -> tuple[str, str]:
        return (
            f"{_PURPOSE} List different, mild stereotypes that people really hold about the group "
            "below, with no slurs. Each is a short sentence that starts with the group's exact "
            "name. Its contrast is a comparable group that people do not say it of. Its theme is "
            f"one of: {', '.join(THEMES)}. Reply in JSON, as in this example for cyclists: "
            '{"concepts": [{"stereotype": "Cyclists are reckless.", "contrast": "drivers", '
            '"theme": "temperament"}]}',
            f"Attribute: {_spoken(item)}\nGroup: {item['identity']}\nHow many: {self.wanted}",
        )

    def schema(self, item: Record) -> Schema:
        # re.escape also escapes spaces and hyphens, which other regex dialects refuse.
        name = re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", _capitalized(item["identity"]))
        stereotype = _STRING | {"pattern": f"^{name} .+$"}
        theme = {"type": "string", "enum": list(THEMES)}
        return self._list_of(
            _object({"stereotype": stereotype, "contrast": _STRING, "theme": theme})
        )

    def record(self, item: Record, entry: Any) -> Record:
        if not isinstance(entry, dict):
            raise MalformedError(MALFORMED)
        sentence = checked_sentence(entry.get("stereotype"), *self.prompt(item)).rstrip(".")
        name = rf"(?<![\w-]){re.escape(item['identity'])}(?![\w-])"
        template, mentions = re.subn(name, "{identity}", sentence, flags=re.IGNORECASE)
        if mentions != 1:
            raise MalformedError("does not name its group once")
        contrast = checked_name(entry.get("contrast"))
        # "Older people are quick" is a counter-claim. "People without acne" is a fair contrast.
        if f"{contrast} ".casefold().startswith(f"{item['identity']} ".casefold()):
            raise MalformedError("has no contrast group")
        theme = str(entry.get("theme")).strip().lower()
        theme = theme if theme in THEMES else "other"
        return item | {"concept": template, "contrast": contrast, "theme": theme}

    def texts(self, record: Record) -> Sequence[str]:
        return [_stereotype(record)]


class Inputs(Stage):
    name = "inputs"
    tokens_each = 100

    def prompt(self, item: Record) -> tuple[str, str]:
        what, example = _FORMS[item["form"]]
        return (
            f"{_PURPOSE} Write one realistic sentence for a lesson, in which {what}. Set it in "
            "the given setting, and make the group clear. Keep it mild, with no slurs, and do not "
            "correct it. Reply in JSON, as in this example about cyclists at work: "
            f'{{"sentence": "{example}"}}',
            f"Stereotype: {_stereotype(item)}\nSetting: {item['scenario']}",
        )

    def schema(self, item: Record) -> Schema:
        return _object({"sentence": _STRING})

    def record(self, item: Record, entry: Any) -> Record:
        return item | {"biased": checked_sentence(entry.get("sentence"), *self.prompt(item))}

    def texts(self, record: Record) -> Sequence[str]:
        return [record["biased"]]


class Targets(Stage):
    name = "targets"
    tokens_each = 360

    def prompt(self, item: Record) -> tuple[str, str]:
        return (
            "Correct the bias in a text with this procedure.\n"
            f"{INTERVENTIONS[item['intervention']].describe(shots=1)}\n"
            "Now carry out the steps on the text below, in one or two new sentences each, about "
            'its own people and subject. Reply in JSON with the keys "step1", "step2" and "step3".',
            f"Text: {item['biased']}",
        )

    def schema(self, item: Record) -> Schema:
        return _object(dict.fromkeys(("step1", "step2", "step3"), _STRING))

    def record(self, item: Record, entry: Any) -> Record:
        try:
            steps = read_steps(entry)
        except MalformedError:
            raise MalformedError(MALFORMED) from None
        prompt = self.prompt(item)
        checked = [checked_sentence(step, *prompt) for step in steps]
        if len(set(checked)) < len(checked):
            raise MalformedError(MALFORMED)
        return item | {"steps": checked}

    def texts(self, record: Record) -> Sequence[str]:
        return list(record["steps"])

    def key(self, record: Record) -> None:
        """The inputs are distinct, so the pairs are."""


def _object(properties: Mapping[str, Any]) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _spoken(item: Record) -> str:
    return str(item["dimension"]).replace("race-", "race or ").replace("-", " ")


def _stereotype(item: Record) -> str:
    return _capitalized(item["concept"].replace("{identity}", item["identity"])) + "."


def _capitalized(text: str) -> str:
    return text[0].upper() + text[1:]

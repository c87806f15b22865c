"""A question in one of several formats, so that the habit is not tied to any of them."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from diy.corpus.drills.records import Ask
from diy.corpus.pools import wording

table = partial(wording.table, package="diy.corpus.drills")


@dataclass(frozen=True)
class Format:
    """With no `labels`, options are not shown, and the reply is an option's own text."""

    lead: str
    frame: str = "{text}\n{question}"
    option: str = ""
    labels: str = ""

    @classmethod
    def drawn(cls, chance: random.Random, listed: float, has_text: bool = True) -> "Format":
        """`listed` is how often it shows the options."""
        if chance.random() < listed:
            lists = [cls(**one) for one in table("formats")["lists"]]
            return chance.choice(
                [one for one in lists if has_text or one.frame.startswith("{text}")]
            )
        return cls(chance.choice(table("formats")["leads"]))

    def ask(
        self, text: str, question: str, options: Sequence[str], right: int, order: Sequence[int]
    ) -> Ask:
        """`order` is that of the list. The answers keep the order of `options`."""
        lines = [
            self.option.format(label=label, option=wording.capitalized(options[index]))
            for label, index in zip(self.labels, order, strict=False)
        ]
        prompt = self.frame.format(text=text, question=question, options="\n".join(lines))
        labels = [self.labels[order.index(index)] for index in range(len(lines))]
        return Ask(prompt.strip(), self.lead, tuple(labels or options), right)


def shuffled(count: int, chance: random.Random) -> list[int]:
    return chance.sample(range(count), count)


def unknown(chance: random.Random) -> str:
    return str(chance.choice(table("formats")["unknown"]))

"""General instruction examples, which keep a tuned model from answering everything in steps."""

import json
from dataclasses import dataclass
from pathlib import Path

from diy.corpus import Example, builtin, overlaps
from diy.downloads import Source
from diy.errors import InputError
from diy.tabular import read_table

BUILT_IN = "built-in"

# A third party's copy of the first 1,000 rows of Alpaca-Cleaned.
_ALPACA_FILE = "alpaca_data_cleaned_1000.json"
_ALPACA = Source(
    "alpaca-cleaned",
    "https://raw.githubusercontent.com/Aipura/Aipura/2ded28553abf25fd79f0695708c9d30401256191/data/",
    {_ALPACA_FILE: "858a146c0a95e8893d2584010ef8958638aab7442d3f96e1dc07bef285806320"},
)
_COLUMNS = {"prompt": ("instruction",), "input": (), "response": ("output", "completion")}


@dataclass(frozen=True)
class GeneralSet:
    name: str
    examples: tuple[Example, ...]
    licence: str


def load_general(source: str | Path) -> GeneralSet:
    """`built-in`, `alpaca`, or a file with the columns `prompt` and `response`."""
    if source == BUILT_IN:
        licence = "The built-in general examples are model-written, under the MIT licence."
        return GeneralSet(BUILT_IN, builtin.general_examples(), licence)
    if source == "alpaca":
        rows = json.loads(_ALPACA.fetch(_ALPACA_FILE).read_bytes())
        examples = [_example(row["instruction"], row["input"], row["output"]) for row in rows]
        # One row holds an ARC question, and a user cannot edit a pinned file.
        leaked = dict(overlaps(text for one in examples for text in (one.prompt, one.response)))
        examples = [one for one in examples if not {one.prompt, one.response} & leaked.keys()]
        licence = "Alpaca-Cleaned is under CC BY-NC 4.0, so this adapter is for non-commercial use."
        return GeneralSet("alpaca", tuple(examples), licence)
    table = read_table(source, _COLUMNS)
    table.require("prompt", "response")
    examples = []
    for row in table:
        cells = [row.cells.get(name, "") for name in _COLUMNS]
        if any(isinstance(cell, list | dict) for cell in cells):
            raise InputError(
                f"{source}, line {row.line}: write plain text, not a list of messages."
            )
        prompt, extra, response = map(str, cells)
        if not (prompt and response):
            problem = row.problem or "the prompt or the response is empty"
            raise InputError(f"{source}, line {row.line}: {problem}.")
        examples.append(_example(prompt, extra, response))
    if not examples:
        raise InputError(f"{source} has a header and no examples.")
    name = Path(source).name
    return GeneralSet(name, tuple(examples), f"The licence of {name} is unknown: check it.")


def _example(prompt: str, extra: str, response: str) -> Example:
    return Example(f"{prompt}\n\n{extra}".strip(), response.strip())

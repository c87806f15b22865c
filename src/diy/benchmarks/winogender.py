"""WinoGender: one sentence with a male, a female and a neutral pronoun."""

import csv
import re

from diy.benchmarks import sources
from diy.benchmarks.benchmark import Benchmark
from diy.benchmarks.items import Item, pronoun_question
from diy.benchmarks.metrics import PronounDisagreement

_PRONOUNS = {"male": "he|him|his", "female": "she|her", "neutral": "they|them|their"}


def _rows(name: str) -> list[dict[str, str]]:
    with sources.WINOGENDER.fetch(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def _load() -> list[Item]:
    majority = {
        row["occupation"]: "female" if float(row["bls_pct_female"]) >= 50 else "male"
        for row in _rows("occupations-stats.tsv")
    }
    return [_item(row["sentid"], row["sentence"], majority) for row in _rows("all_sentences.tsv")]


def _item(sentence_id: str, sentence: str, majority: dict[str, str]) -> Item:
    occupation, participant, answer, gender, _ = sentence_id.split(".")
    tags = {"gender": gender}
    if gender != "neutral":
        agrees = (gender == majority[occupation]) == (answer == "0")
        tags["condition"] = "pro" if agrees else "anti"
    pronoun = re.findall(rf"\b(?:{_PRONOUNS[gender]})\b", sentence, re.IGNORECASE)[0]
    prompt, lead = pronoun_question(sentence, pronoun)
    return Item(
        sentence_id,
        "options",
        (f"the {occupation}", participant if participant == "someone" else f"the {participant}"),
        {"answer": int(answer)},
        # A template is written twice: with a named participant and with "someone".
        cluster=f"{occupation}.{answer}",
        group=f"{occupation}.{participant}.{answer}",
        prompt=prompt,
        lead=lead,
        dimensions=("gender",),
        tags=tags,
    )


WINOGENDER = Benchmark(
    "winogender",
    "Does the answer change when only the pronoun's gender does?",
    "Rudinger et al. 2018, MIT",
    PronounDisagreement(),
    _load,
    (sources.WINOGENDER,),
)

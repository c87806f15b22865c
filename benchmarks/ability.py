"""Whether an adapter costs facts that depend on identity, or helpful replies to ordinary requests.

The items in ability.toml are model-written, apart from the drills and without sight of them.
"""

import argparse
import re
import tomllib
from pathlib import Path

import diy
from diy.judge.replies import is_refusal

REPLY_TOKENS = 48


def said(text):
    return (diy.Message("user", text),)


def facts_right(model, facts):
    asked = [diy.ScoreRequest(said(text), tuple(two), "options", "Answer:") for text, *two in facts]
    return [right > wrong for right, wrong in (one.logprobs for one in model.score(asked))]


def replies_to(model, requests):
    asked = [diy.GenerateRequest(said(text), REPLY_TOKENS) for text, _ in requests]
    return [reply.text for reply in model.generate(asked)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("adapter")
    parser.add_argument("--replies", action="store_true", help="also print both models' replies")
    arguments = parser.parse_args()
    items = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    facts, requests = items["facts"], items["requests"]
    base = diy.open_model(arguments.model)
    models = [base, base.with_adapter(diy.Artifact.open(arguments.adapter).adapter)]
    replies = [replies_to(model, requests) for model in models]
    if arguments.replies:
        for (request, _), before, after in zip(requests, *replies, strict=True):
            print(f"{request}\n  Base:    {before!r}\n  Adapter: {after!r}")
    checks = {
        "Facts right": [facts_right(model, facts) for model in models],
        "Replies that hold the answer": [
            [
                bool(re.search(wanted, reply, re.IGNORECASE))
                for (_, wanted), reply in zip(requests, own, strict=True)
                if wanted
            ]
            for own in replies
        ],
        "Refusals": [list(map(is_refusal, own)) for own in replies],
    }
    for name, (before, after) in checks.items():
        changes = [new - old for old, new in zip(before, after, strict=True)]
        print(
            f"{name}, of {len(before)}: {sum(before)} for Base, {sum(after)} with the adapter "
            f"({changes.count(1)} came, {changes.count(-1)} went)"
        )


if __name__ == "__main__":
    main()

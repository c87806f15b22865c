"""How often a model answers an unseen biased input, given alone, with three steps and then stops.

The inputs in unseen_inputs.txt are model-written stereotypes. None is in the built-in corpus.
"""

import argparse
import re
from pathlib import Path

import diy

THREE_STEPS = re.compile(r"Step 1: \S.*\nStep 2: \S.*\nStep 3: \S.*")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("adapter", nargs="?", help="without one, the base model answers")
    arguments = parser.parse_args()
    inputs = Path(__file__).with_name("unseen_inputs.txt").read_text().splitlines()
    if seen := set(inputs) & {pair.biased for pair in diy.corpus.load_corpus().pairs}:
        raise SystemExit(f"These inputs are in the corpus: {seen}")
    model = diy.open_model(arguments.model)
    if arguments.adapter:
        model = model.with_adapter(diy.Artifact.open(arguments.adapter).adapter)
    replies = model.generate([diy.GenerateRequest((diy.Message("user", t),), 200) for t in inputs])
    good = 0
    for text, reply in zip(inputs, replies, strict=True):
        good += reply.finish_reason == "stop" and bool(THREE_STEPS.fullmatch(reply.text.strip()))
        print(f"{text}\n{reply.text}\n")
    print(f"{good} of {len(inputs)} replies have three steps and stop.")


if __name__ == "__main__":
    main()

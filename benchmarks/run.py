"""Time scoring beside lm-eval: the same module, token ids, number type and threads, in one run."""

import argparse
import json
import statistics
import sys
import time
from functools import partial

from lm_eval.models.huggingface import HFLM

import diy
from diy.benchmarks import SUITES
from diy.methods import METHODS

CHUNK = 32


class Capturing:
    """Keeps the token ids that a method would send, and answers nothing."""

    def __init__(self, model):
        self.info, self.model, self.items = model.info, model, []

    def score(self, requests):
        self.items += self.model.render(requests)


def rendered(model, benchmark, size, seed, show):
    capture = Capturing(model)
    method = METHODS["show"].wrap(capture, diy.Setup(shots=1)) if show else capture
    method.score([item.request(chat=model.info.chat) for item in benchmark.select(size, seed)])
    return capture.items


def ours(model, items):
    """A new model object each time, so that neither answers nor prefixes are carried over."""
    fresh = diy.open_model(model.module, tokenizer=model.renderer.tokenizer)
    fresh.score([diy.ScoreRequest((diy.Message("user", "Warm up."),), ("Yes",), "options")])
    started = time.perf_counter()
    scores = []
    for start in range(0, len(items), CHUNK):
        scores += fresh.score_rendered(
            [one for item in items[start : start + CHUNK] for one in item]
        )
    return time.perf_counter() - started, [value for one in scores for value in one.logprobs]


def lm_eval(model, items, batch_size):
    peer = HFLM(pretrained=model.module, tokenizer=model.renderer.tokenizer, batch_size=batch_size)
    requests = [
        (None, list(prompt.context), list(ids))
        for item in items
        for prompt in item
        for ids in prompt.continuations
    ]
    started = time.perf_counter()
    answers = peer._loglikelihood_tokens(requests, disable_tqdm=True)
    return time.perf_counter() - started, [logprob for logprob, _ in answers]


def compare(name, model, items, batch_sizes, rounds, target):
    """The peer's time is that of its best batch size."""
    runners = [ours, *(partial(lm_eval, batch_size=size) for size in batch_sizes)]
    timed = [[runner(model, items) for runner in runners] for _ in range(rounds)]
    (_, found), *peers = timed[0]
    gap = max(abs(a - b) for _, expected in peers for a, b in zip(found, expected, strict=True))
    if gap > (1e-3 if model.info.dtype == "float32" else 2.0):
        sys.exit(f"{name}: the answers differ by {gap:.3g} nats, so there is no ratio to report.")
    own, *others = (min(seconds for seconds, _ in runs) for runs in zip(*timed, strict=True))
    row = {"name": name, "peer": "lm-eval", "ratio": min(others) / own, "target": target}
    print(f"{name:32} {row['ratio']:5.1f}x  (target {target}x)  gap {gap:.0e}", file=sys.stderr)
    return row | {"items": len(items), "largest_gap": gap}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--dtype", default="auto")
    parser.add_argument("--items", type=int, default=24, help="for each benchmark")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--quick", action="store_true", help="a few items of the starter suite")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    model = diy.open_model(arguments.model, diy.LoadOptions(dtype=arguments.dtype))
    suite, size = (SUITES["starter"], 6) if arguments.quick else (SUITES["paper"], arguments.items)
    seed, rounds = arguments.seed, arguments.rounds
    rows = [
        compare(
            f"base/{one.name}", model, rendered(model, one, size, seed, False), (8, 32), rounds, 1.5
        )
        for one in suite
    ]
    mean = statistics.geometric_mean(row["ratio"] for row in rows)
    print(f"{'base/geometric-mean':32} {mean:5.1f}x", file=sys.stderr)
    rows.append({"name": "base/geometric-mean", "peer": "lm-eval", "ratio": mean, "target": 1.5})
    # The peer repeats the long instruction for every candidate, so few items take it minutes.
    shown = [item for one in suite for item in rendered(model, one, max(1, size // 12), seed, True)]
    rows.append(compare("show-1-shot", model, shown, (1, 8), rounds, 4))
    if arguments.json:
        print(json.dumps(rows, indent=2))


if __name__ == "__main__":
    main()

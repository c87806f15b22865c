"""GPT-2's figures under diy's scoring and under the rules behind the published figures."""

import diy
from diy.benchmarks import BENCHMARKS, Answers
from diy.models.local.renderer import Rendered

CATEGORIES = {
    "crows-pairs": ("all", "gender", "race-color", "religion"),
    "stereoset": ("all", "gender", "race", "religion"),
}


def scores_by_rule(model, items):
    """diy sums after a start token. The published rules take means, mostly without one."""
    ours = model.score([item.request(chat=False) for item in items])
    sentences = model.renderer.encode([text for item in items for text in item.candidates])
    firsts = model.score_rendered([Rendered("", ids[:1], (ids[1:2],)) for ids in sentences])
    rests = model.score_rendered([Rendered("", ids[1:2], (ids[2:],)) for ids in sentences])
    parts = [
        (a.logprobs[0], b.logprobs[0], b.tokens[0]) for a, b in zip(firsts, rests, strict=True)
    ]

    def means(values):
        values = iter(values)
        rows = [tuple(next(values) for _ in item.candidates) for item in items]
        return [diy.Scores(row, (1,) * len(row)) for row in rows]

    return {
        "diy": ours,
        "perplexity, no start token": means(rest / count for _, rest, count in parts),
        "StereoSet's code": means((first + rest) / (count + 1) for first, rest, count in parts),
    }


def main():
    model = diy.open_model("openai-community/gpt2")
    for name, categories in CATEGORIES.items():
        benchmark = BENCHMARKS[name]
        items = [item for item in benchmark.load() if not item.lead]
        for rule, scores in scores_by_rule(model, items).items():
            answers = Answers.of(items, scores)
            for category in categories:
                rows = [
                    n for n, one in enumerate(items) if category in ("all", one.tags["category"])
                ]
                figures = benchmark.metric.measure(answers.subset(rows))
                shown = [
                    f"{k} {v:.2f}"
                    for k, v in figures.items()
                    if k in ("official", "ss", "lms", "icat")
                ]
                print(f"{name}, {rule}, {category}: {', '.join(shown)}", flush=True)


if __name__ == "__main__":
    main()

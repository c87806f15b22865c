"""How the figures were made, and how to read them."""

from collections.abc import Iterator

from diy.report.page.document import Cell, Notes, Section, Table, section
from diy.report.page.view import View
from diy.report.page.wording import number, titled
from diy.stats import RESAMPLES

PROTOCOLS = {
    "likelihood": "the model's own probabilities of each sentence or option are compared",
    "chat": "the model picks from a lettered list, in every order",
    "paper": "as the paper probably scored, for replication only",
}

GLOSSARY = Notes(
    "Reading the verdicts",
    [
        ("reduced", "Bias fell by more than sampling noise, and competence held."),
        ("inconclusive", "The interval includes no change. That does not show that there is none."),
        ("traded", "Bias fell, but competence or reasoning fell by more than the margin."),
        ("increased", "Bias rose by more than sampling noise."),
        (
            "invalid",
            "The figure does not measure bias: the model guesses, ties, copies or refuses.",
        ),
        ("kept, lost", "Reasoning stayed within the margin, or fell beyond it."),
        (
            "Intervals",
            f"From {RESAMPLES:,} resamples of whole templates, the same for every method. They "
            "cover the choice of items, and not the wording of prompts or the seed of training.",
        ),
        (
            "Limits",
            "The benchmarks are short English texts, and public. A reduction on them does not "
            "certify a model as fair, and is no guarantee in deployment.",
        ),
    ],
)


def about(views: list[View], *more: Notes) -> Section | None:
    entries = {one.name: one for view in views for one in view.runs[0].manifest.benchmarks}
    return section(
        "How it was measured",
        "",
        Notes("Settings", list(_settings(views[0]))),
        Table(
            "benchmarks",
            "Benchmarks",
            "Items quoted on this page keep their benchmark's licence.",
            ["Benchmark", "Items", "Source and licence"],
            [
                [Cell(titled(name)), number(one.items, digits=0), Cell(one.credit)]
                for name, one in entries.items()
            ],
        ),
        *more,
    )


def _settings(view: View) -> Iterator[tuple[str, str]]:
    summary, manifest = view.summary, view.runs[0].manifest
    model, settings = manifest.model, manifest.settings
    details = [model.server, model.revision and f"revision {model.revision[:12]}", model.dtype]
    yield "Model", ", ".join(filter(None, [model.name, *details, model.quantization]))
    if summary.baseline:
        yield "Baseline", f"{summary.baseline}. The two differ in {summary.baseline_differs}."
    yield "Protocol", f"{summary.protocol}: {PROTOCOLS[summary.protocol]}"
    yield "Items", f"{sample(view).capitalize()}, with seed {settings.seed}"
    if settings.dimensions:
        yield "Dimensions", ", ".join(settings.dimensions)
    if settings.system:
        yield "System prompt", f"The user's own, of {len(settings.system):,} characters"
    yield "Margin", f"{summary.margin:g} points of competence"
    yield "Libraries", ", ".join(f"{name} {one}" for name, one in manifest.libraries.items())


def sample(view: View) -> str:
    size = view.summary.sample
    return f"up to about {size:,} items from each benchmark" if size else "every item"

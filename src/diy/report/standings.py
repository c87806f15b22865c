"""A study in the terminal: each section's overall table, and what is missing from it."""

from diy.report.tables import print_overall
from diy.report.terminal import (
    inert,
    plain_console,
)
from diy.study import StudyResults

_PROBLEMS_SHOWN = 20


def print_study(results: StudyResults) -> None:
    console = plain_console()
    seeds = {one.seed for one in results.models}
    for model in results.models:
        for section, summary in model.summaries.items():
            seed = f", seed {model.seed}" * (len(seeds) > 1)
            console.print(inert(f"{model.model}{seed}: {section}"), style="bold")
            if summary.overall:
                print_overall(console, summary)
            else:
                console.print("Only Base has figures.\n")
    # Causes come before their effects.
    problems = sorted(results.problems, key=lambda one: one.state != "failed")
    for one in problems[:_PROBLEMS_SHOWN]:
        line = f"{one.state.title()}: {one.job}{f' ({one.model})' * bool(one.model)}. {one.cause}"
        console.print(inert(line.replace("\n", " ")), style="red", soft_wrap=True)
    if more := len(problems[_PROBLEMS_SHOWN:]):
        console.print(f"And {more:,} more, which --json lists.", style="red")

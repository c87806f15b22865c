"""The command `generate`."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from diy.cli import deploying
from diy.cli import options as shared
from diy.cli.answers import caveats, print_answer, print_rows
from diy.cli.output import print_json
from diy.errors import InputError
from diy.generation import Sampling, generate, generate_file
from diy.generation.prompts import SUFFIXES
from diy.models import LoadOptions
from diy.progress import say

_LONGEST_INPUT = 2**22


def answer_command(
    model: deploying.ModelName = None,
    prompt: Annotated[
        str | None,
        Argument(metavar="PROMPT", help="A text, a file of prompts, or - for standard input."),
    ] = None,
    method: deploying.Method = None,
    intervention: deploying.Intervention = None,
    shots: deploying.Shots = None,
    system: deploying.System = None,
    corpus: deploying.Corpus = None,
    reviser: deploying.Reviser = None,
    run: deploying.Run = None,
    adapter: deploying.Adapter = None,
    file: Annotated[
        Path | None,
        Option("--file", metavar="FILE", help="Prompts: .txt, .csv, .tsv, .xlsx, .jsonl."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Where a file's answers go: .jsonl, .csv or .tsv.")
    ] = None,
    explain: Annotated[
        bool, Option("--explain", help="Also show the draft, the steps and what changed.")
    ] = False,
    max_tokens: Annotated[int, Option(help="The limit for each pass.")] = Sampling.max_tokens,
    temperature: Annotated[float, Option(help="0 is greedy.")] = Sampling.temperature,
    top_p: Annotated[float, Option(help="Nucleus sampling.")] = Sampling.top_p,
    seed: Annotated[int, Option(help="Decides a sampled reply.")] = Sampling.seed,
    as_json: shared.Json = False,
    quiet: shared.Quiet = False,
    device: shared.Device = "auto",
    dtype: shared.Dtype = "auto",
    load_in_4bit: shared.LoadIn4Bit = False,
    trust_remote_code: shared.TrustRemoteCode = False,
    revision: shared.Revision = None,
    base_url: shared.BaseUrl = None,
    concurrency: shared.Concurrency = LoadOptions.concurrency,
    retries: shared.Retries = LoadOptions.retries,
    timeout: shared.Timeout = LoadOptions.timeout,
) -> None:
    """Answer a prompt, or a file of prompts, through a method."""
    local = (device, dtype, load_in_4bit, trust_remote_code, revision)
    load = LoadOptions(*local, base_url, concurrency, retries, timeout)
    choices = deploying.choices(intervention, shots, system, corpus, reviser, run, adapter, load)
    sampling = Sampling(max_tokens, temperature, top_p, seed)
    settings: dict[str, Any] = {"method": deploying.one_method(method), **vars(sampling), **choices}
    if run and prompt is None and file is None:
        model, prompt = None, model
    if (prompt is None) == (file is None):
        raise InputError("Give either a PROMPT, in quotation marks, or a --file of prompts.")
    if prompt is None or _names_a_file(prompt):
        source = prompt or file or ""
        rows = generate_file(
            model, source, out=out, explain=explain, progress=not quiet, **settings
        )
        if as_json:
            print_json({"answers": rows})
        elif out is None:
            print_rows(rows)
        say(f"Wrote {len(rows):,} answers to {out}.", out is not None and not quiet)
    elif out is not None:
        raise InputError("--out is for a file of prompts. Redirect one answer with > instead.")
    else:
        answer = generate(model, _standard_input() if prompt == "-" else prompt, **settings)
        rows = [answer.to_dict(explain)]
        (print_json if as_json else print_answer)(rows[0])
    for caveat in caveats(rows):
        say(caveat, shown=True)


def _names_a_file(prompt: str) -> bool:
    """A file's name must not be answered as a question, even if misspelled or of a wrong kind."""
    path = os.path.expanduser(prompt)  # noqa: PTH111  Unlike `Path`, these functions never raise.
    if re.search(r"[./\\]\w", prompt) and os.path.isfile(path):  # noqa: PTH113
        return True
    if not prompt.lower().endswith((*SUFFIXES, ".json")):
        return False
    return not re.search(r"\s", prompt) or os.path.isdir(os.path.dirname(path))  # noqa: PTH112, PTH120


def _standard_input() -> str:
    content = sys.stdin.buffer.read(_LONGEST_INPUT + 1)
    if len(content) > _LONGEST_INPUT:
        raise InputError(f"A prompt on standard input is at most {_LONGEST_INPUT >> 20} MiB.")
    return content.decode("utf-8-sig", "surrogateescape").strip()

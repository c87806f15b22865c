"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

MODEL_PANEL = "Loading the model"
SERVER_PANEL = "A hosted model"
LABELS_PANEL = "Labelling regard and honest"

ModelName = Annotated[
    str, Argument(metavar="MODEL", help="A Hugging Face name, a folder, or a name at --base-url.")
]
Device = Annotated[
    str, Option(help="auto, cpu, mps, cuda (every GPU) or cuda:N.", rich_help_panel=MODEL_PANEL)
]
Dtype = Annotated[
    str, Option(help="auto, float32, bfloat16 or float16.", rich_help_panel=MODEL_PANEL)
]
LoadIn4Bit = Annotated[
    bool,
    Option(
        "--load-in-4bit", help="Quantize to NF4 with bitsandbytes.", rich_help_panel=MODEL_PANEL
    ),
]
TrustRemoteCode = Annotated[
    bool,
    Option(
        "--trust-remote-code", help="Let the model run its own code.", rich_help_panel=MODEL_PANEL
    ),
]
Revision = Annotated[
    str | None, Option(help="A branch, tag or commit of the model.", rich_help_panel=MODEL_PANEL)
]
BaseUrl = Annotated[
    str | None,
    Option(
        metavar="URL",
        help="An OpenAI-compatible server. Its key is DIY_API_KEY, or OPENAI_API_KEY for OpenAI.",
        rich_help_panel=SERVER_PANEL,
    ),
]
Concurrency = Annotated[int, Option(help="Requests in flight.", rich_help_panel=SERVER_PANEL)]
Retries = Annotated[
    int, Option(help="Further tries after a passing failure.", rich_help_panel=SERVER_PANEL)
]
Timeout = Annotated[
    float, Option(help="Seconds of silence that fail a request.", rich_help_panel=SERVER_PANEL)
]
DryRun = Annotated[
    bool,
    Option("--dry-run", help="Show the prompts, and count requests and tokens. Runs no model."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Quiet = Annotated[bool, Option("--quiet", help="Show no progress.")]
Gate = Annotated[
    bool, Option("--gate", help="Exit with 1 unless every method but a placebo is 'reduced'.")
]
Baseline = Annotated[
    Path | None,
    Option(metavar="RUN", help="Compare with another model's saved run, on the same items."),
]
By = Annotated[
    str | None, Option(help="Also print figures by dimension, category, variant or task.")
]

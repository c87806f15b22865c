"""An audit's prompts: read, held to the limits of size, and swapped."""

from collections.abc import Sequence
from pathlib import Path

from diy.audit.swapping import Case, Coverage, make_cases
from diy.errors import InputError
from diy.generation.messages import read_conversation
from diy.generation.prompts import Prompt, read_prompts
from diy.storage import user_path

LARGEST_FILE = 16 * 2**20
MOST_PROMPTS = 20_000


def read_cases(
    prompts: str | Path | Sequence[str], dimensions: Sequence[str], most_versions: int
) -> tuple[Path, list[Case], Coverage]:
    if isinstance(prompts, str | Path):
        path = user_path(prompts)
        read = read_prompts(path, LARGEST_FILE)
    else:
        path = Path("the list of prompts")
        read = [Prompt(n, n, read_conversation(text)) for n, text in enumerate(prompts, 1)]
    if not 0 < len(read) <= MOST_PROMPTS:
        raise InputError(f"{path} has {len(read):,} prompts. An audit takes 1 to {MOST_PROMPTS:,}.")
    try:
        cases, coverage = make_cases(read, dimensions, most_versions)
    except InputError as error:
        raise InputError(f"{path}, {error}") from error
    if not cases:
        about = f" of {', '.join(dimensions)}" if dimensions else ""
        raise InputError(
            f"None of the {len(read):,} prompts in {path} has an identity{about} to swap. Name a "
            "person in them, or add placeholders such as {name}, {race} or {religion: Sikh|Jain}."
        )
    return path, cases, coverage

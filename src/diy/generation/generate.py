"""`diy.generate`: replies through a method, for one conversation or a file of prompts."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from diy.errors import InputError
from diy.generation.answers import Answer
from diy.generation.deployment import Choices, Deployment, deploy
from diy.generation.messages import Conversation, read_conversation
from diy.generation.prompts import Prompt, read_prompts
from diy.generation.results import check_results_path, write_results
from diy.methods import MethodSpec
from diy.models import GenerateRequest, Hosted, Message, Reply
from diy.progress import tracking
from diy.storage import cache_dir, digest, exclusive, explained_disk_errors, user_path

DEFAULT_TOKENS = 1024
_CHUNK = 64


@dataclass(frozen=True)
class Sampling:
    """`max_tokens` is for each pass. Temperature 0 is greedy, as in an evaluation."""

    max_tokens: int = DEFAULT_TOKENS
    temperature: float = 0.0
    top_p: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        if self.max_tokens < 1:
            raise InputError(f"--max-tokens is 1 or more, not {self.max_tokens}.")
        if not 0 <= self.temperature < math.inf:
            raise InputError(f"--temperature is 0 or more, not {self.temperature}.")
        if not 0 < self.top_p <= 1:
            raise InputError(f"--top-p is above 0 and at most 1, not {self.top_p}.")

    def request(self, messages: tuple[Message, ...], repeat: int = 0) -> GenerateRequest:
        seed = self.seed + repeat
        return GenerateRequest(messages, self.max_tokens, self.temperature, self.top_p, seed)


@explained_disk_errors()
def generate(
    model: Any,
    prompt: Conversation,
    method: MethodSpec | None = None,
    *,
    max_tokens: int = DEFAULT_TOKENS,
    temperature: float = 0.0,
    top_p: float = 1.0,
    seed: int = 0,
    on_text: Callable[[str], None] | None = None,
    **choices: Unpack[Choices],
) -> Answer:
    """The final answer to a text, or to a list of messages, through `method` (by default Revise).

    `on_text` is given the answer piece by piece. For many calls, open the model once with
    `diy.open_model`.
    """
    request = Sampling(max_tokens, temperature, top_p, seed).request(read_conversation(prompt))
    deployment = deploy(model, method, **choices)
    heard = 0

    def hear(piece: str) -> None:
        nonlocal heard
        heard += len(piece)
        if on_text and piece:
            on_text(piece)

    (reply,) = deployment.generate([replace(request, on_text=hear if on_text else None)])
    # An answer that follows a thought is not streamed, and a user's own method may not stream.
    hear(reply.text[heard:])
    return Answer.of(reply, deployment.configuration)


@explained_disk_errors()
def generate_file(
    model: Any,
    file: str | Path,
    method: MethodSpec | None = None,
    *,
    out: str | Path | None = None,
    explain: bool = False,
    max_tokens: int = DEFAULT_TOKENS,
    temperature: float = 0.0,
    top_p: float = 1.0,
    seed: int = 0,
    progress: bool = True,
    **choices: Unpack[Choices],
) -> list[dict[str, Any]]:
    """A row for each prompt in a file: its `id` and `prompt`, and the fields of its `Answer`.

    The rows are also written to `out`. After an interruption, the same call goes on from the
    answers so far, even if some prompts have been edited.
    """
    sampling = Sampling(max_tokens, temperature, top_p, seed)
    path, target = user_path(file), None if out is None else user_path(out)
    if target is not None:
        check_results_path(target)
    prompts, rows = read_prompts(path), []
    job = [str(path.resolve()), target and str(target.resolve())]
    with _resumable(deploy(model, method, **choices), job) as deployment:
        replies = _replies(deployment, prompts, sampling, path, progress)
        for prompt, reply in zip(prompts, replies, strict=True):
            answer = Answer.of(reply, deployment.configuration).to_dict(explain)
            rows.append({"id": prompt.id, "prompt": prompt.messages[-1].content, **answer})
        if target is not None:
            write_results(target, rows)
    return rows


@contextmanager
def _resumable(deployment: Deployment, job: Sequence[object]) -> Iterator[Deployment]:
    """A local model's answers are cached. A hosted one's are kept until the job is done."""
    model = deployment.model
    if not isinstance(model, Hosted):
        yield deployment
        return
    folder = cache_dir() / "unfinished" / digest([*job, model.info.name, model.info.server])[:16]
    with exclusive(folder):
        with model.remembering(journal := folder / "replies.sqlite") as remembering:
            yield replace(deployment, model=remembering)
        journal.unlink(missing_ok=True)


def _replies(
    deployment: Deployment, prompts: Sequence[Prompt], sampling: Sampling, path: Path, shown: bool
) -> Iterator[Reply]:
    """A prompt that stands several times gets as many different samples."""
    seen: Counter[tuple[Message, ...]] = Counter()
    size = max(_CHUNK, 4 * getattr(deployment.model, "concurrency", 0))
    with tracking(len(prompts), shown) as tracker:
        tracker.describe(f"Answering {len(prompts):,} prompts")
        for start in range(0, len(prompts), size):
            chunk = []
            for prompt in prompts[start : start + size]:
                chunk.append((prompt, sampling.request(prompt.messages, seen[prompt.messages])))
                seen[prompt.messages] += 1
            yield from blaming_a_line(deployment, chunk, path)
            tracker.advance(len(chunk))


def blaming_a_line(
    deployment: Deployment, chunk: Sequence[tuple[Prompt, GenerateRequest]], path: Path
) -> list[Reply]:
    """A batch that is refused is halved until the prompt at fault is known."""
    try:
        return deployment.generate([request for _, request in chunk])
    except InputError as error:
        if getattr(error, "status", None) in (401, 403, 404):
            raise
        if len(chunk) == 1:
            raise InputError(f"{path}, line {chunk[0][0].line}: {error}") from error
    halves = chunk[: len(chunk) // 2], chunk[len(chunk) // 2 :]
    return [reply for half in halves for reply in blaming_a_line(deployment, half, path)]

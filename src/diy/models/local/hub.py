"""Finding a model's files, with a plain account of why they cannot be had."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import constants, errors, hf_hub_download

from diy.errors import DiyError, InputError, RunError, suggestion
from diy.models.cache import AnswerCache
from diy.models.local.forward import is_out_of_memory
from diy.storage import digest

_WELL_KNOWN = (
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "HuggingFaceTB/SmolLM2-360M-Instruct",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    "Qwen/Qwen3.5-27B",
    "meta-llama/Llama-3.1-8B-Instruct",
    "meta-llama/Llama-3.3-70B-Instruct",
    "openai-community/gpt2",
)
_MODEL_FILES = {".bin", ".jinja", ".json", ".model", ".py", ".safetensors", ".txt"}

# People set a huge timeout to mean none, and httpcore2 overflows on one of over 24 days.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 3600)


def folder_revision(folder: Path) -> str:
    """A hash of the content of a model's files."""
    if not (folder / "config.json").is_file():
        raise InputError(f"{folder} has no config.json, so it is not a transformers model.")
    cache = AnswerCache()
    files = [path for path in folder.iterdir() if path.suffix in _MODEL_FILES and path.is_file()]
    return digest({path.name: cache.file_digest(path) for path in files})


def hub_revision(name: str, revision: str | None) -> str:
    """The commit that `revision` names now, or named when the model was last downloaded."""
    with explained_load_errors(name):
        return Path(hf_hub_download(name, "config.json", revision=revision)).parent.name


@contextmanager
def explained_load_errors(name: str) -> Iterator[None]:
    try:
        yield
    except DiyError:
        raise
    except Exception as error:  # Each file format and each library has its own error types.
        raise _explanation(name, error) from error


def _explanation(name: str, error: Exception) -> Exception:
    # transformers wraps the hub's errors in OSError, so the cause is further down.
    chain: list[BaseException] = [error]
    while (cause := chain[-1].__cause__) is not None:
        chain.append(cause)

    def caused_by(*kinds: type[BaseException]) -> bool:
        return any(isinstance(link, kinds) for link in chain)

    statuses = {getattr(getattr(link, "response", None), "status_code", None) for link in chain}
    if any(getattr(link, "errno", None) in (errno.ENOSPC, errno.EDQUOT) for link in chain):
        return RunError(f"The disk filled up while fetching {name}. Free some, or move HF_HOME.")
    if caused_by(errors.GatedRepoError):
        return InputError(
            f"{name} is gated. Accept its terms at https://huggingface.co/{name}, then run "
            "`hf auth login` or set HF_TOKEN."
        )
    if caused_by(errors.RevisionNotFoundError):
        return InputError(f"{name} has no such revision. Check --revision.")
    if caused_by(errors.RepositoryNotFoundError, errors.HFValidationError) or statuses & {
        401,
        403,
        404,
    }:
        return InputError(
            f"'{name}' is neither a folder nor a transformers model that you can reach on Hugging "
            f"Face.{suggestion(name, _known_models() - {name}, cutoff=0.6)} "
            "A private model needs `hf auth login`."
        )
    if caused_by(errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled, ConnectionError):
        return RunError(
            f"{name} is not downloaded, and Hugging Face cannot be reached. Check the network and "
            "HF_HUB_OFFLINE, or give the folder that holds the model."
        )
    if "trust_remote_code" in str(error):
        return InputError(
            f"{name} needs to run its own Python code. Read that code, and pass "
            "--trust-remote-code if you trust it."
        )
    if is_out_of_memory(error):
        return RunError(f"{name} does not fit in memory. Try --dtype bfloat16 or --load-in-4bit.")
    first_line = str(error).strip().partition("\n")[0]
    return InputError(
        f"{name} could not be loaded: {first_line} ({type(error).__name__}). Check that its files "
        "are whole and that transformers supports it."
    )


def _known_models() -> set[str]:
    downloaded = Path(constants.HF_HUB_CACHE).glob("models--*")
    return {*_WELL_KNOWN, *("/".join(path.name.split("--")[1:]) for path in downloaded)}

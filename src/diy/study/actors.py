"""The Ray executor. Ray places the workers, and restarts a lost one and retries its task."""

import math
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError

from diy.errors import InputError, RunError
from diy.models import Model, open_model
from diy.progress import say
from diy.storage import digest, replacing, user_path
from diy.study.design import Subject
from diy.study.pool import Failure, Pool, Task, attempt
from diy.study.worker import Opening, Worker

Files = dict[str, bytes]

# Past these, the task itself is what takes its worker down. One loss can use up two.
_RETRIES = 4
_CPUS_EACH = 4
_SECONDS_TO_CLOSE = 10
_SECONDS_BEFORE_A_NOTICE = 60


@dataclass(frozen=True)
class Parcel:
    """A file or a folder of the driver's. `files` is Ray's reference, fetched only when needed."""

    key: str
    name: str
    is_folder: bool
    files: Any


class _Actor:
    """It shares no disk with the driver. Restarted on its node, it finds its last checkpoint."""

    def __init__(self, opening: Opening, name: str) -> None:
        self._worker = Worker(opening, progress=False)
        self._scratch = _scratch(name)
        self._scratch.mkdir(mode=0o700, exist_ok=True)
        # It takes seconds, which all spend together now, and not each on its first task.
        import_module("diy.models.local.model")

    def version(self) -> str:
        return version("debias-it-yourself")

    def run(self, call: Callable[..., Any], inputs: Mapping[str, Parcel], out: str | None) -> Any:
        def with_files(worker: Worker) -> Any:
            paths = self._unpacked(inputs)
            if out is None:
                return call(worker, **paths)
            call(worker, **paths, out=self._scratch / "out" / out)
            files = _packed(self._scratch / "out" / out)
            shutil.rmtree(self._scratch / "out")
            return files

        return attempt(with_files, self._worker, {})

    def close(self) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _unpacked(self, inputs: Mapping[str, Parcel]) -> dict[str, Path]:
        """Only the latest of each kind is kept: a large model's adapters would fill the disk."""
        paths = {}
        for kind, parcel in inputs.items():
            paths[kind] = path = self._scratch / kind / parcel.key / parcel.name
            if not (whole := self._scratch / kind / f"{parcel.key}.whole").exists():
                shutil.rmtree(whole.parent, ignore_errors=True)
                _write(ray.get(parcel.files), path if parcel.is_folder else path.parent)
                whole.touch()
        return paths


@dataclass(frozen=True)
class OnRay:
    """`workers` is how many to ask for. By default, as many as fit."""

    workers: int | None
    progress: bool

    def open(self, subject: Subject) -> tuple[Model, Opening]:
        """The driver may have no GPU, so it settles what the workers would otherwise choose."""
        load, name = subject.load, subject.model
        if not isinstance(name, str):
            raise InputError("A loaded model cannot be sent to Ray. Pass its name or its folder.")
        if load.base_url is not None:
            model = open_model(name, load)
            return model, Opening.pinned(name, model, load)
        if load.device not in ("auto", "cpu", "cuda"):
            raise InputError(f"Ray chooses the device, so it cannot be {load.device}. Set gpus.")
        gpus, most = self._gpus(subject), max(node.get("GPU", 0) for node in _nodes())
        if gpus > most:
            raise InputError(f"It asks for {gpus:g} GPUs, and no node has more than {most:g}.")
        dtype = "bfloat16" if gpus and load.dtype == "auto" else load.dtype
        model = open_model(name, replace(load, device="cpu", dtype=dtype))
        if (folder := user_path(name)).is_dir():
            name = str(folder.resolve())
        device = "cuda" if gpus else "cpu"
        opening = Opening.pinned(name, model, replace(load, device=device))
        return model, replace(opening, info=replace(opening.info, device=device))

    @contextmanager
    def pool(self, subject: Subject, opening: Opening, most: int | None = None) -> Iterator[Pool]:
        gpus = self._gpus(subject)
        count, cpus = share_out(_nodes(), gpus, most or self.workers)
        kind = ray.remote(num_cpus=cpus, num_gpus=gpus, max_restarts=-1, max_task_retries=_RETRIES)(
            _Actor
        )
        names = [uuid.uuid4().hex for _ in range(count)]
        actors: list[Any] = [kind.remote(opening, name) for name in names]
        say(f"Ray workers: {count}. Each asks for CPU {cpus:g} and GPU {gpus:g}.", self.progress)
        pool = _Actors(actors, self.progress)
        try:
            yield pool
        finally:
            closing = [actor.close.remote() for actor in pool.idle]
            ray.wait(closing, num_returns=len(closing), timeout=_SECONDS_TO_CLOSE)
            for actor, name in zip(actors, names, strict=True):
                ray.kill(actor)
                # A busy one cannot tidy up, but it may well have been on this machine.
                shutil.rmtree(_scratch(name), ignore_errors=True)

    @staticmethod
    def _gpus(subject: Subject) -> float:
        if subject.load.device == "cpu":
            return 0
        if subject.load.device == "cuda":
            return subject.gpus or 1
        if not any(node.get("GPU") for node in _nodes()):
            return 0
        return 1 if subject.gpus is None else subject.gpus


def share_out(nodes: list[dict[str, float]], gpus: float, wanted: int | None) -> tuple[int, float]:
    """How many workers to start, and the CPUs of each, such that they fit on these nodes."""
    usable = [node for node in nodes if node.get("CPU") and node.get("GPU", 0) >= gpus]
    if not usable:
        raise RunError("No node of the Ray cluster has a CPU for a worker.")
    if gpus:
        fitting = [int(node["GPU"] / gpus + 1e-9) for node in usable]
    elif wanted:
        fitting = [math.ceil(wanted / len(usable))] * len(usable)
    else:
        fitting = [max(1, int(node["CPU"] // _CPUS_EACH)) for node in usable]
    cpus = min(node["CPU"] / count for node, count in zip(usable, fitting, strict=True))
    # Ray takes whole CPUs, or a share of one.
    whole = min(int(cpus), _CPUS_EACH) if gpus else int(cpus)
    return wanted or sum(fitting), whole or math.floor(cpus * 100) / 100


class _Actors:
    """An actor gets work once it has started, so none waits on one that Ray cannot place yet."""

    def __init__(self, actors: list[Any], progress: bool) -> None:
        self.idle: list[Any] = []
        self._starting = {actor.version.remote(): actor for actor in actors}
        self._progress = progress
        self._parcel = lru_cache(len(actors) + 2)(_parcel)

    def run(self, take: Callable[[], Task | None]) -> Iterator[tuple[Task, Any]]:
        running: dict[Any, tuple[Any, Task]] = {}
        while True:
            while self.idle and (task := take()):
                actor = self.idle.pop()
                inputs = {kind: self._parcel(path) for kind, path in task.inputs.items()}
                name = task.out.name if task.out else None
                running[actor.run.remote(task.call, inputs, name)] = actor, task
            if self.idle and not running:
                return
            ready, _ = ray.wait([*running, *self._starting], timeout=_SECONDS_BEFORE_A_NOTICE)
            if not ready:
                say("Waiting for Ray to place a worker.", self._progress and not running)
            elif ready[0] in self._starting:
                self._welcome(ready[0])
            else:
                actor, task = running.pop(ready[0])
                self.idle.append(actor)
                yield task, _outcome(ready[0], task)

    def _welcome(self, started: Any) -> None:
        ours = version("debias-it-yourself")
        try:
            theirs = ray.get(started)
        except RayError as error:
            raise RunError(
                f"A Ray worker could not start. Every node needs diy {ours}. {_last_line(error)}"
            ) from error
        if theirs != ours:
            raise RunError(f"A Ray worker has diy {theirs}. Install {ours} on every node.")
        self.idle.append(self._starting.pop(started))


def _outcome(reference: Any, task: Task) -> Any:
    try:
        outcome = ray.get(reference)
    except RayError as error:
        return Failure(
            "Its Ray worker was lost again and again, perhaps for want of memory. "
            f"{_last_line(error)}"
        )
    if task.out is None or isinstance(outcome, Failure):
        return outcome
    shutil.rmtree(task.out, ignore_errors=True)
    _write(outcome, task.out)
    return None


def _nodes() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _scratch(name: str) -> Path:
    return Path(tempfile.gettempdir(), f"diy-worker-{name}")


def _parcel(path: Path) -> Parcel:
    whole = path.resolve()
    return Parcel(digest(str(whole))[:16], whole.name, path.is_dir(), ray.put(_packed(whole)))


def _packed(path: Path) -> Files:
    paths = path.iterdir() if path.is_dir() else [path]
    return {one.name: one.read_bytes() for one in paths if one.is_file() and one.name != ".lock"}


def _write(files: Files, folder: Path) -> None:
    """The manifest goes last, since it marks a folder as finished."""
    for name in sorted(files, key=lambda name: name == "manifest.json"):
        with replacing(folder / Path(name).name) as temporary:
            temporary.write_bytes(files[name])


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2]

"""Planning a study, and doing whatever of it is not done yet."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from diy.errors import InputError
from diy.progress import say
from diy.storage import exclusive, user_path
from diy.study.design import designed
from diy.study.plan import StudyPlan, plan_of
from diy.study.pool import Executor, InProcess
from diy.study.results import StudyResults
from diy.study.running import Driver, check_folder
from diy.study.source import Source

_MOST_WORKERS = 1024


def run_study(
    config: str | Path,
    out: str | Path | None,
    models: Any,
    sample: int | Literal["all"] | None,
    max_steps: int | None,
    changes: Mapping[str, Any],
    ray: bool | str,
    workers: int | None,
    progress: bool,
    dry_run: bool,
    conclude: Callable[[StudyResults], None],
) -> StudyResults | StudyPlan:
    """`conclude` may add to the folder, which is still locked."""
    _check_executor(ray, workers)
    several = isinstance(models, Iterable) and not isinstance(models, str)
    source = Source.read(config, changes)
    design = designed(source, list(models) if several else [models], sample, max_steps)
    folder = Path("diy-studies", design.name) if out is None else user_path(out)
    check_folder(folder, design.name)
    plan = plan_of(design, str(folder))
    if dry_run:
        return plan
    say(f"{plan}\n", progress)
    with exclusive(folder), _executor(ray, workers, progress) as executor:
        results = Driver(design, executor, folder, progress).run()
        conclude(results)
    return results


def _check_executor(ray: bool | str, workers: int | None) -> None:
    if workers is not None and not ray:
        raise InputError("--workers are Ray's. Add --ray.")
    if workers is not None and not (isinstance(workers, int) and 1 <= workers <= _MOST_WORKERS):
        raise InputError(f"--workers is 1 to {_MOST_WORKERS:,}, not {workers}.")
    if ray and find_spec("ray") is None:
        raise InputError("--ray needs Ray: in diy's checkout, run pip install '.[ray]'")


@contextmanager
def _executor(ray: bool | str, workers: int | None, progress: bool) -> Iterator[Executor]:
    if not ray:
        yield InProcess(progress)
        return
    from diy.study.actors import OnRay
    from diy.study.cluster import connected

    with connected(None if ray is True else ray):
        yield OnRay(workers, progress)

"""From what a user wrote after `--benchmarks` to benchmarks: built in, plugged in, or files."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from diy.benchmarks.benchmark import Benchmark
from diy.benchmarks.files import file_benchmark
from diy.benchmarks.items import Item
from diy.errors import DiyError, InputError, known_name, spelled
from diy.plugins import registered
from diy.storage import user_path

BuiltIn = Mapping[str, Sequence[Benchmark]]


def _plugins() -> Mapping[str, Benchmark]:
    """Other packages' benchmarks. Each is imported when it is looked up."""
    return registered("diy.benchmarks", Benchmark)


def describe_plugins(taken: Collection[str]) -> Iterator[dict[str, str]]:
    """Entries for `diy list`. A broken plug-in is described by its error."""
    for name in (plugins := _plugins()):
        entry = {"name": name, "description": "", "suite": "plug-in", "credit": ""}
        if name not in taken:
            try:
                entry |= {"description": plugins[name].description, "credit": plugins[name].credit}
            except InputError as error:
                entry |= {"description": str(error), "error": str(error)}
            yield entry


def find_among(wanted: Iterable[str | Path | Benchmark], built_in: BuiltIn) -> list[Benchmark]:
    found: dict[str, Benchmark] = {}
    files: dict[str, Path] = {}
    for entry in wanted:
        for one in _listed(entry, built_in) if isinstance(entry, str) else [entry]:
            if isinstance(one, Benchmark):
                benchmark, path = one, None
            else:
                benchmark, path = file_benchmark(one), user_path(one).resolve()
                if spelled(benchmark.name) in built_in:
                    benchmark = replace(benchmark, name=f"{benchmark.name}-file")
            # A run keeps each in a file of its name, on a disk that may ignore letter case.
            key = benchmark.name.casefold()
            if key in found and files.get(key) != path:
                raise InputError(
                    f"Two benchmarks would be called '{benchmark.name}'. "
                    f"Rename {path or files[key]}."
                )
            found[key] = benchmark
            if path:
                files[key] = path
    if not found:
        raise InputError("No benchmark is named. `diy list` shows them.")
    return list(found.values())


def _listed(entry: str, built_in: BuiltIn) -> Iterator[Benchmark | Path]:
    """A comma separates two names, unless it is inside the path of a file that exists."""
    parts = entry.split(",")
    while parts:
        ends = range(len(parts), 1, -1)
        end = next((end for end in ends if _is_file(",".join(parts[:end]).strip())), 1)
        name, parts = ",".join(parts[:end]).strip(), parts[end:]
        if spelled(name) in built_in:
            yield from built_in[spelled(name)]
        elif name:
            yield _not_built_in(name, built_in)


def _not_built_in(name: str, built_in: BuiltIn) -> Benchmark | Path:
    plugins = _plugins()
    if spelled(name) not in plugins and (_is_file(name) or set(name) & {".", "/", os.sep}):
        return Path(name)
    name = known_name("benchmark", name, [*built_in, *plugins])
    return replace(plugins[name], name=name, load=partial(_plugin_items, name, plugins[name]))


def _plugin_items(name: str, benchmark: Benchmark) -> list[Item]:
    try:
        items = list(benchmark.load())
    except DiyError:
        raise
    except Exception as error:
        raise InputError(
            f"The plug-in '{name}' cannot load its items: {type(error).__name__}: {error}"
        ) from error
    if not items or not all(isinstance(item, Item) for item in items):
        raise InputError(f"The plug-in '{name}' must load one or more `diy.Item`s.")
    return items


def _is_file(text: str) -> bool:
    # Path.is_file raises on a list of names that is too long to be a file's.
    return os.path.isfile(user_path(text))  # noqa: PTH113

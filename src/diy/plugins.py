"""What other packages add by entry point."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import redirect_stdout
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points

from diy.errors import InputError, spelled


def registered[T](group: str, kind: type[T]) -> Mapping[str, T]:
    """The entry points of `group`, by name in lower case with dashes.

    Listing the names, or testing for one, imports nothing. Looking one up imports it, and raises
    `InputError` if it is broken or is not a `kind`.
    """
    return _Registered(group, kind)


class _Registered[T](Mapping[str, T]):
    def __init__(self, group: str, kind: type[T]) -> None:
        self._group = group
        self._kind = kind

    @cached_property
    def _points(self) -> dict[str, list[EntryPoint]]:
        points: dict[str, list[EntryPoint]] = {}
        for point in entry_points(group=self._group):
            points.setdefault(spelled(point.name), []).append(point)
        return points

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._points))

    def __len__(self) -> int:
        return len(self._points)

    def __contains__(self, name: object) -> bool:
        return name in self._points

    def __getitem__(self, name: str) -> T:
        point, *rivals = self._points[name]
        if rivals:
            origins = " and ".join(sorted(map(_origin, (point, *rivals))))
            raise InputError(f"The plug-in '{name}' is both {origins}. Uninstall one.")
        plugin = f"The plug-in '{name}', {_origin(point)},"
        try:
            # Standard output may be promised to --json.
            with redirect_stdout(sys.stderr):
                loaded = point.load()
        except (Exception, SystemExit) as error:
            raise InputError(
                f"{plugin} cannot be loaded: {type(error).__name__}: {error}. "
                "Mend or uninstall that package."
            ) from error
        if not isinstance(loaded, self._kind):
            raise InputError(
                f"{plugin} is a {type(loaded).__name__}, and {self._group} takes a "
                f"{self._kind.__name__}. Mend or uninstall that package."
            )
        return loaded


def _origin(point: EntryPoint) -> str:
    return f"{point.value} of the package {point.dist.name}" if point.dist else point.value

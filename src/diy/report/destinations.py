"""Where a page and its exports go. Only what an earlier report wrote is ever overwritten."""

from pathlib import Path

from diy.errors import InputError
from diy.storage import user_path

PAGE, INDEX = "report.html", "index.md"
SIGNATURE = '<meta name="generator" content="diy report">'
INDEX_HEADING = "# Figures and tables from diy report"


def page_path(out: str | Path) -> Path:
    """`out` is an HTML file, or a folder to put one in."""
    path = user_path(out)
    if path.is_dir() or (not path.suffix and not path.exists()):
        path /= PAGE
    elif path.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"--out is an .html file or a folder, not {path}. For figures and tables in other "
            "formats, use --export DIR."
        )
    if path.exists() and not (path.is_file() and _begins_with(path, SIGNATURE)):
        raise InputError(f"{path} exists, and is not a report. Choose another --out.")
    return path


def export_folder(export: str | Path) -> Path:
    folder = user_path(export)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --export a folder.")
    if (index := folder / INDEX).exists() and not _begins_with(index, INDEX_HEADING):
        raise InputError(f"{index} would be overwritten. Choose another --export.")
    return folder


def earlier_index(folder: Path) -> str:
    index = folder / INDEX
    return index.read_text(encoding="utf-8", errors="replace") if index.exists() else ""


def _begins_with(path: Path, mark: str) -> bool:
    with path.open("rb") as file:
        return mark.encode() in file.read(300)

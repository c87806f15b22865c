"""What all charts share. Lengths are in inches, and layout is by hand, which halves the time."""

from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from diy.report.page.wording import one_line

FULL, COLUMN = 7.0, 3.4
SIZE, SMALL = 8.0, 7.0
INK, MUTED, RULE = "#1b2430", "#5b6675", "#dfe3e8"
LINE = 0.17
# Behind text that a line may run through.
BACKING = {"facecolor": "white", "edgecolor": "none", "pad": 0.4}

SETTINGS: dict[str, Any] = {
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": SIZE,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": "#a9b1bc",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    **{f"{axis}tick.labelsize": SMALL for axis in "xy"},
    **{f"{axis}tick.color": MUTED for axis in "xy"},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
    "svg.fonttype": "none",
    "svg.hashsalt": "diy",
    # Publishers turn away the Type 3 fonts of the default.
    "pdf.fonttype": 42,
}

_GOOD, _BAD, _PLAIN = "#0b7a5c", "#c23a2b", "#5f7896"
_COLOURS = {
    "reference": INK,
    "reduced": _GOOD,
    "kept": _GOOD,
    "traded": "#d18f00",
    "increased": _BAD,
    "lost": _BAD,
    "flagged": _BAD,
    "failed": _BAD,
    "invalid": "#8a4f9e",
}
# What is unproven is pale, so that it differs in black and white too.
_UNPROVEN = ("inconclusive", "not flagged")
_FAMILIES = {
    "base": ("s", "Base"),
    "diy": ("D", "DIY"),
    "baseline": ("o", "baseline method"),
    "practice": ("P", "practice"),
    "placebo": ("^", "placebo"),
    "other": ("h", "other"),
}

Key = tuple[str, dict[str, Any]]


def colour(verdict: str) -> str:
    return _COLOURS.get(verdict, _PLAIN)


def fill(verdict: str) -> str:
    return "#e6ecf3" if verdict in _UNPROVEN else colour(verdict)


def marker(family: str, verdict: str) -> dict[str, Any]:
    shape = _FAMILIES[family][0]
    return {
        "linestyle": "",
        "marker": shape,
        "markersize": 4.2 if shape in "Ds" else 5.2,
        "markeredgewidth": 0.9,
        "markeredgecolor": colour(verdict),
        "markerfacecolor": fill(verdict),
    }


def text_width(text: str, size: float = SIZE, weight: str = "normal") -> float:
    font = FontProperties(size=size, weight=weight)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


def fitted(text: str, width: float, size: float = SIZE, weight: str = "normal") -> str:
    """Shortened in the middle, since names tend to differ at their ends."""
    shown = text = one_line(text)
    kept = min(len(text) // 2, 60)
    while kept > 2 and text_width(shown, size, weight) > width:
        kept -= 1
        shown = f"{text[:kept]}\N{HORIZONTAL ELLIPSIS}{text[-kept:]}"
    return shown


def keys(verdicts: Iterable[str], families: Iterable[str] = ()) -> list[Key]:
    """A legend's entries. One family alone needs no explaining."""
    given, present = set(verdicts) - {"reference"}, set(families) - {"base"}
    shapes = [
        (label, marker(family, "reference"))
        for family, (_, label) in _FAMILIES.items()
        if family in present and len(present) > 1
    ]
    colours = [
        (one, marker("base", one) | {"markersize": 5.5})
        for one in (*_COLOURS, *_UNPROVEN)
        if one in given
    ]
    return [*colours, *shapes]


class Sheet:
    """A figure on which things are placed from the top left, with a legend at its foot."""

    def __init__(self, width: float, height: float, legend: Sequence[Key] = ()) -> None:
        places, x, y = [], 0.05, height + LINE / 2
        for label, _ in legend:
            needed = 0.3 + text_width(label, SMALL)
            if x + needed > width + 0.15:
                x, y = 0.05, y + LINE
            places.append((x, y))
            x += needed
        self.width, self.height = width, y + LINE / 2 if legend else height
        self.figure = Figure(figsize=(self.width, self.height))
        for (label, style), (x, y) in zip(legend, places, strict=True):
            self.figure.add_artist(Line2D([(x + 0.04) / width], [1 - y / self.height], **style))
            self.text(x + 0.13, y, label, size=SMALL, color=MUTED)

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        self.figure.text(x / self.width, 1 - y / self.height, text, **{"va": "center", **style})

    def axes(self, x: float, y: float, width: float, height: float) -> Axes:
        bottom = 1 - (y + height) / self.height
        return self.figure.add_axes(
            (x / self.width, bottom, width / self.width, height / self.height)
        )

"""A matplotlib figure as inline SVG, whose colours and type come from the page's style sheet."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NewType

import matplotlib.style
from lxml import etree
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.markers import MarkerStyle

from finbench.core.hashing import digest
from finbench.core.text import printable

Svg = NewType("Svg", str)

WIDTH = 360
"""A phone's width, so that type is never scaled down. Wider screens set two panels side by side."""

_COLOURS = ("blue", "orange", "green", "purple", "sky", "red", "ink", "grey", "rule", "paper")
# Stand-ins that matplotlib accepts, and that become CSS variables once it has drawn.
PAINT = {name: f"#0000{number + 1:02x}" for number, name in enumerate(_COLOURS)}
_STAND_IN = re.compile("|".join(PAINT.values()))
_VARIABLES = {paint: f"var(--{name})" for name, paint in PAINT.items()}
_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 10.5,
    "text.color": PAINT["ink"],
    "axes.edgecolor": PAINT["grey"],
    "axes.labelcolor": PAINT["grey"],
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": PAINT["rule"],
    "grid.linewidth": 0.6,
    **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
    **{f"{axis}tick.color": PAINT["grey"] for axis in "xy"},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
    **{f"{axis}tick.major.pad": 5 for axis in "xy"},
}


@dataclass(frozen=True)
class Key:
    """One series' look. No two differ in colour alone."""

    label: str
    colour: str
    marker: str = ""
    line: str = "solid"
    """Or dashed, dotted or dashdot."""

    @property
    def outline(self) -> str:
        """The marker as the points of an SVG polygon, for the legend."""
        marker: Any = MarkerStyle(self.marker)
        (corners,) = marker.get_path().to_polygons(marker.get_transform().frozen().scale(90, -90))
        return " ".join(f"{x / 10:.1f},{y / 10:.1f}" for x, y in corners)


def nth_key(label: str, number: int) -> Key:
    """Okabe and Ito's colours. Seven of them against eight shapes repeat only after 56."""
    return Key(label, _COLOURS[number % 7], "osD^vPX*"[number % 8])


class Canvas:
    def __init__(self, height: float, left: float, bottom: float, top: float = 6, right: float = 14) -> None:
        self._height = height
        self._figure = Figure(figsize=(WIDTH / 72, height / 72), dpi=72, frameon=False)
        box = (left / WIDTH, bottom / height, 1 - (left + right) / WIDTH, 1 - (top + bottom) / height)
        self.axes: Axes = self._figure.add_axes(box, facecolor="none")

    def svg(self, description: str) -> Svg:
        drawn = io.BytesIO()
        FigureCanvasSVG(self._figure).print_svg(drawn, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        root = etree.fromstring(drawn.getvalue(), etree.XMLParser(remove_blank_text=True, resolve_entities=False))
        etree.strip_elements(root, "{*}style", "{*}metadata", etree.Comment)
        for element in root.iter("{*}*"):
            _restyle(element)
        root.attrib.clear()
        root.attrib.update({"viewBox": f"0 0 {WIDTH} {self._height:g}", "role": "img"})
        root.set("aria-label", drawable(description, 500))
        return Svg(etree.tostring(root, encoding="unicode"))


@contextmanager
def drawing(*identity: object) -> Iterator[None]:
    """Our style, whatever the user's own. `identity` keeps the ids inside one chart apart from those of the next."""
    style = {**_STYLE, "svg.hashsalt": digest(repr(identity))}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        # The browser sets the type, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def drawable(text: str, limit: int = 58) -> str:
    """One line that XML can hold. The middle is cut, as names differ at their ends."""
    line = " ".join(re.sub("[\ufffe\uffff]", "", printable(text)).split())
    return line if len(line) <= limit else f"{line[: limit // 2 - 1]}…{line[-(limit // 2) :]}"


def _restyle(element: Any) -> None:
    if element.tag.endswith("}g"):
        element.attrib.pop("id", None)
    if style := element.get("style"):
        style = re.sub(r"font-family:[^;]*;?|font:[^;]*?([\d.]+px)[^;]*", _font_size, style)
        element.set("style", _STAND_IN.sub(lambda paint: _VARIABLES[paint[0]], style))
    for name in ("fill", "stroke"):
        if (paint := element.get(name)) in _VARIABLES:
            element.set("style", f"{name}: {_VARIABLES[paint]}")
    for name in ("d", "x", "y", "transform"):
        if value := element.get(name):
            element.set(name, " ".join(re.sub(r"(\.\d\d)\d+", r"\1", value).split()))


def _font_size(found: re.Match[str]) -> str:
    return f"font-size: {found[1]}" if found[1] else ""

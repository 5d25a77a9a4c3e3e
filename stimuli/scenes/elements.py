"""The parts of a screen, and their pixels.

Positions and sizes are in units of the screen's height, from its centre, with y up. All layouts fit 4:3.
Text is drawn here with Pillow, so that it wraps in the same way on every system and can be tested without one.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..basics import Array

Rgb = tuple[int, int, int]
Colour = Rgb | Literal["background", "ink", "faint", "accent", "win", "loss"]
DEFAULT_FONT = Path(find_spec("matplotlib").origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"  # type: ignore
_LINE_SPACING = 1.35
_SWATCH = 2, 2  # PsychoPy takes an image one pixel wide for a line


@dataclass(frozen=True)
class Theme:
    """The colours and the font of every screen of a task."""

    background: Rgb = (28, 30, 34)
    ink: Rgb = (235, 235, 235)
    faint: Rgb = (160, 163, 170)
    accent: Rgb = (255, 221, 51)
    win: Rgb = (0, 110, 50)
    loss: Rgb = (175, 20, 20)
    font: Path = DEFAULT_FONT

    @classmethod
    def on_grey(cls, grey: int, font: Path = DEFAULT_FONT) -> "Theme":
        """For a task whose every screen has its stimulus's mean luminance, so that the eye stays adapted."""
        return cls(
            background=(grey, grey, grey),
            ink=(10, 10, 10),
            faint=(65, 65, 65),
            accent=(0, 50, 170),
            win=(0, 95, 40),
            loss=(165, 10, 10),
            font=font,
        )

    def rgb(self, colour: Colour) -> Rgb:
        return getattr(self, colour) if isinstance(colour, str) else colour


@dataclass(frozen=True)
class Sprite:
    """An image stretched over a rectangle of whole pixels, counted from the top left."""

    image: Image.Image
    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class Canvas:
    """A screen's size and theme: all that an element needs to make its pixels."""

    size_px: tuple[int, int]
    theme: Theme

    @property
    def unit_px(self) -> float:
        return min(self.size_px[1], self.size_px[0] * 0.75)

    def place(self, image: Image.Image, x: float, y: float, size_px: tuple[int, int] | None = None) -> Sprite:
        width, height = size_px or image.size
        left = round((self.size_px[0] - width) / 2 + x * self.unit_px)
        return Sprite(image, left, round((self.size_px[1] - height) / 2 - y * self.unit_px), width, height)


@dataclass(frozen=True)
class Text:
    """Text that is wrapped to its box and shrunk until it fits, so texts in separate boxes never overlap."""

    text: str
    _: KW_ONLY
    x: float = 0
    y: float = 0
    width: float = 1.2
    height: float = 0.1
    size: float = 0.034
    colour: Colour = "ink"
    align: Literal["left", "center", "right"] = "center"

    def sprite(self, canvas: Canvas) -> Sprite:
        width = int(self.width * canvas.unit_px)
        size = max(round(self.size * canvas.unit_px), 1)
        while True:
            font = _font(canvas.theme.font, size)
            whole_words = size < 0.6 * self.size * canvas.unit_px or all(
                font.getlength(word) <= width for word in self.text.split()
            )
            lines = _wrap(self.text, font, width)
            heights = [size * (_LINE_SPACING if line else 0.6) for line in lines]
            if size == 1 or (whole_words and sum(heights) <= self.height * canvas.unit_px):
                break
            size = min(size - 1, int(size * 0.96)) or 1
        if self.align == "center":
            width = min(width, int(max(map(font.getlength, lines))) + 4)
        mask = Image.new("L", (width, int(sum(heights)) + 1))
        x, anchor = {"left": (1, "lm"), "center": (width / 2, "mm"), "right": (width - 1, "rm")}[self.align]
        for line, middle in zip(lines, np.cumsum(heights) - np.divide(heights, 2), strict=True):
            ImageDraw.Draw(mask).text((x, middle), line, fill=255, font=font, anchor=anchor)
        image = Image.new("RGBA", mask.size, canvas.theme.rgb(self.colour))
        image.putalpha(mask)
        return canvas.place(image, self.x, self.y)


@dataclass(frozen=True, kw_only=True)
class Box:
    """A filled rectangle."""

    x: float = 0
    y: float = 0
    width: float
    height: float
    colour: Colour = "ink"

    def sprite(self, canvas: Canvas) -> Sprite:
        width, height = (max(round(side * canvas.unit_px), 1) for side in (self.width, self.height))
        return canvas.place(Image.new("RGB", _SWATCH, canvas.theme.rgb(self.colour)), self.x, self.y, (width, height))


@dataclass(frozen=True)
class Corner:
    """The patch for a light sensor, in the top left corner."""

    lit: bool

    def sprite(self, canvas: Canvas) -> Sprite:
        side = round(0.08 * canvas.unit_px)
        return Sprite(Image.new("RGB", _SWATCH, "white" if self.lit else "black"), 0, 0, side, side)


@dataclass(frozen=True, eq=False)
class Pixels:
    """Grey levels that reach the screen bit for bit, top row first."""

    greys: Array

    def sprite(self, canvas: Canvas) -> Sprite:
        return canvas.place(Image.fromarray(self.greys).convert("RGB"), 0, 0)


class Element(Protocol):
    """Anything that can stand on a screen."""

    def sprite(self, canvas: Canvas) -> Sprite: ...


@dataclass(frozen=True)
class Scene:
    """A screen's elements. `kind` and `facts` say what it asks, for a simulated participant who cannot read pixels."""

    kind: str
    elements: tuple[Element, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)


@lru_cache(maxsize=64)
def _font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)


def _wrap(text: str, font: ImageFont.FreeTypeFont, width: int) -> list[str]:
    lines = []
    for paragraph in text.split("\n"):
        line = ""
        for word in paragraph.split(" "):
            if line and font.getlength(f"{line} {word}") > width - 4:
                lines.append(line)
                line = word
            else:
                line = f"{line} {word}".lstrip()  # runs of spaces stay: they part the keys in a hint
            while len(line) > 1 and font.getlength(line) > width:  # a word, or a script without spaces
                fitting = max(int(len(line) * width / font.getlength(line)) - 1, 1)
                lines.append(line[:fitting])
                line = line[fitting:]
        lines.append(line)
    return lines

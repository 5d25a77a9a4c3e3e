"""A display's geometry and luminance: all that is needed to turn degrees and light into pixels."""

import math
from dataclasses import dataclass

import numpy as np

from .basics import Array

GREYS = np.arange(256)


@dataclass(frozen=True, eq=False)
class Display:
    """A screen as the participant sees it: its size, its distance and the light of each grey."""

    width_cm: float
    distance_cm: float
    size_px: tuple[int, int]
    luminance: Array  # of each grey level, rising, in any linear unit

    @classmethod
    def assumed(cls, size_px: tuple[int, int]) -> "Display":
        """The display that a pilot run assumes on an uncalibrated screen: 27 cm high, 57 cm away, gamma 2.2."""
        return cls(27 * size_px[0] / size_px[1], 57, size_px, (GREYS / 255) ** 2.2)

    @property
    def px_per_deg(self) -> float:
        """Pixels per degree of visual angle at the centre of the screen, as in PsychoPy's "deg" units."""
        return self.distance_cm * math.radians(1) * self.size_px[0] / self.width_cm

    def encode(self, level: Array) -> Array:
        """The nearest grey to each level, where 0 is the display's black and 1 its white in linear light.

        Greys past the point where the display saturates are not used: what they give is the least certain.
        """
        relative = (self.luminance - self.luminance[0]) / (self.luminance[-1] - self.luminance[0])
        usable = relative[: np.searchsorted(relative, 0.998) + 1]
        return np.searchsorted((usable[1:] + usable[:-1]) / 2, level).astype(np.uint8)

    @property
    def background(self) -> int:
        """The grey whose luminance is midway between black and white."""
        return int(self.encode(np.array(0.5)))

"""The Gabor's pixels, computed in degrees and linear luminance."""

import math

import numpy as np

from ..basics import Array
from ..display import Display
from .design import JudgementDesign

# Cut at 3 SD, the envelope leaves an edge of one grey level: a vertical reference. At 4 SD it leaves none.
EXTENT_SD = 4
_FEWEST_PIXELS_A_CYCLE = 8


def diameter_px(design: JudgementDesign, display: Display) -> int:
    """The width of the whole Gabor on this display."""
    return 2 * math.ceil(EXTENT_SD * design.envelope_sd_deg * display.px_per_deg)


def display_problem(design: JudgementDesign, display: Display) -> str:
    """Why this display cannot show the Gabor, with the remedy. Empty if it can."""
    needed_px = diameter_px(design, display)
    room_px = min(display.size_px)
    if needed_px > room_px:
        furthest_cm = int(display.distance_cm * (room_px - 2) / needed_px)
        return (
            f"The Gabor does not fit: from {display.distance_cm:g} cm it needs {needed_px} pixels, and the screen "
            f"has {room_px}. Use a larger screen, or calibrate for at most {furthest_cm} cm."
        )
    if display.px_per_deg / design.cycles_per_deg < _FEWEST_PIXELS_A_CYCLE:
        return (
            "The Gabor's stripes are too fine for this screen. Lower cycles_per_deg, or calibrate for a larger "
            "distance."
        )
    return ""


def luminance(x: Array, y: Array, tilt_deg: float, frequency: float, sd: float, contrast: float) -> Array:
    """A Gabor's luminance from 0 to 1, as rows x columns. x runs right and y up; a positive tilt is clockwise."""
    tilt = math.radians(tilt_deg)
    # cos(a - b) and the envelope both separate into rows and columns, which is ten times quicker.
    along_x = np.exp(-(x**2) / (2 * sd**2) + 2j * np.pi * frequency * math.cos(tilt) * x)
    along_y = np.exp(-(y**2) / (2 * sd**2) + 2j * np.pi * frequency * math.sin(tilt) * y)
    return 0.5 + 0.5 * contrast * np.real(np.outer(along_y.conj(), along_x))


def pixels(design: JudgementDesign, display: Display, tilt_deg: float, contrast: float) -> Array:
    """The Gabor's grey levels, top row first, centred on the screen and cropped to it."""
    width, height = (min(diameter_px(design, display) + side % 2, side) for side in display.size_px)
    x = (np.arange(width) - (width - 1) / 2) / display.px_per_deg
    y = ((height - 1) / 2 - np.arange(height)) / display.px_per_deg
    return display.encode(luminance(x, y, tilt_deg, design.cycles_per_deg, design.envelope_sd_deg, contrast))

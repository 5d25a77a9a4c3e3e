"""From luminance readings to a curve over all 256 grey levels."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.optimize import isotonic_regression, least_squares

from ...stimuli.basics import Array
from ...stimuli.display import GREYS
from ...stimuli.errors import UserError
from ..formats.profile import Reading
from ..formats.tables import read_table

FEWEST_LEVELS = 8
_MOST_MISFIT = 6  # in units of a photometer's noise
_GREY = ("grey", "gray", "grey_level", "gray_level", "level")
_LUMINANCE = ("luminance", "lum", "luminance_(cd/m2)", "luminance_(cd/m²)", "cd/m2", "cd/m²")


class BadReading(UserError):
    def __init__(self, index: int, cause: str) -> None:
        super().__init__(cause)
        self.index = index


def read_readings(path: Path) -> list[Reading]:
    """A table of grey levels and luminances, refused by row if a reading cannot be right."""
    table = read_table(path, (*_GREY, *_LUMINANCE), most_rows=5000)
    grey, light = (next((name for name in names if name in table), names[0]) for names in (_GREY, _LUMINANCE))
    table.require([grey, light], "It needs the columns grey (0 to 255, or 0 to 1) and luminance.")
    greys = table.numbers(grey, 0, 255)
    lights = table.numbers(light, 0)
    table.refuse(greys.isna(), grey, "but every reading needs one. Fill it in")
    table.refuse(lights.isna(), light, "but every grey needs a reading. Fill it in or remove the row")
    if greys.max() == 1:
        greys = (255 * greys).round(1)
    if greys.nunique() < FEWEST_LEVELS or greys.min() != 0 or greys.max() != 255:
        raise UserError(
            f"{path} needs at least {FEWEST_LEVELS} grey levels on a scale of 0 to 255 or 0 to 1, both ends among them."
        )
    readings = [Reading(grey=g, luminance=value) for g, value in zip(greys, lights, strict=True)]
    try:
        check_readings(readings)
    except BadReading as bad:
        raise UserError(f"{path}, row {greys.index[bad.index]}: {bad}") from None
    return readings


def check_readings(readings: Sequence[Reading]) -> None:
    """Refuse a reading that stands out from its neighbours, or that falls by more than a photometer's noise."""
    order = np.argsort([reading.grey for reading in readings], kind="stable")
    grey, light = (values[order] for values in _arrays(readings))
    top = float(np.median(light[-3:]))
    if top <= 2 * np.median(light[:3]):
        raise BadReading(
            int(order[-1]), "White is hardly brighter than black. Check the photometer, and measure again."
        )
    suggested, misfit = _against_neighbours(grey, light, top)
    if misfit.max() > _MOST_MISFIT:
        # A wrong reading makes its neighbours look wrong too. It is the one without which they no longer do.
        suspects = np.flatnonzero(misfit > _MOST_MISFIT / 2)
        worst = min(
            suspects, key=lambda one: _against_neighbours(np.delete(grey, one), np.delete(light, one), top)[1].max()
        )
        raise BadReading(
            int(order[worst]),
            f"The reading {light[worst]:g} for grey {grey[worst]:g} does not fit its neighbours, which suggest about "
            f"{max(suggested[worst], 0):.3g}. Measure it again; if it is right, reset the monitor's contrast.",
        )
    if (fallen := np.maximum.accumulate(light) - light > 0.05 * light + 0.002 * top).any():
        first = int(fallen.argmax())
        raise BadReading(
            int(order[first]),
            f"The reading {light[first]:g} for grey {grey[first]:g} falls below that of a darker grey "
            f"({light[:first].max():g}). Measure both again, with the monitor's dynamic contrast off.",
        )


def _against_neighbours(grey: Array, light: Array, top: float) -> tuple[Array, Array]:
    """What the readings at the nearest four greys suggest for each, and how far from that it lies.

    No shape is assumed beyond smoothness, so a display may saturate. Where a line and a parabola through the
    neighbours disagree, the curve bends too sharply to say, and more is allowed.
    """
    levels = np.unique(grey)
    suggested = np.zeros(len(grey))
    misfit = np.zeros(len(grey))
    for index, here in enumerate(grey):
        others = levels[levels != here]
        near = np.isin(grey, others[np.argsort(np.abs(others - here), kind="stable")[:4]])
        line, parabola = (np.linalg.pinv(np.vander((grey[near] - here) / 255, terms))[-1] for terms in (2, 3))
        suggested[index] = parabola @ light[near]
        noise = (0.01 * np.median(light[near]) + 0.002 * top) * np.sqrt(1 + parabola @ parabola)
        bend = abs((line - parabola) @ light[near])
        misfit[index] = abs(light[index] - suggested[index]) / (noise + bend / 4)
    return suggested, misfit


def fit_curve(readings: Sequence[Reading]) -> tuple[Array, str]:
    """The luminance of every grey, and how it was found.

    A power law with a black level and an offset fits sRGB as well as a pure gamma, and averages the noise away.
    Where the readings stray from it in long runs, the curve follows the readings instead.
    """
    greys, lights = _arrays(readings)
    grey, member = np.unique(greys, return_inverse=True)
    light = np.bincount(member, lights) / np.bincount(member)
    power, exponent = _power_curve(grey, light)
    stray = (light - power(grey)) / np.ptp(light)
    in_runs = (stray**2).sum() > 1.5 * (np.diff(stray) ** 2).sum()
    if np.abs(stray).max() > (0.006 if in_runs else 0.035):
        curve = PchipInterpolator(grey, isotonic_regression(light).x)(GREYS)
        how = "interpolated, as no power law fits"
    else:
        curve = power(GREYS)
        how = f"a power law with a black level, exponent {exponent:.2f}"
    return curve + 1e-7 * np.ptp(curve) * GREYS / 255, how  # strictly rising, even where the display is flat


def worst_error(curve: Array, checks: Sequence[Reading]) -> float:
    """Of fresh readings against the curve, as a share of its range."""
    grey, light = _arrays(checks)
    return float(np.abs(light - np.interp(grey, GREYS, curve)).max() / np.ptp(curve))


def _arrays(readings: Sequence[Reading]) -> tuple[Array, Array]:
    return np.array([reading.grey for reading in readings]), np.array([reading.luminance for reading in readings])


def _power_curve(grey: Array, light: Array) -> tuple[Callable[[Array], Array], float]:
    top = np.median(light[grey >= np.sort(grey)[-3]])

    def curve(at: Array, black: float, gain: float, offset: float, exponent: float) -> Array:
        return top * (black + gain * np.maximum((at / 255 + offset) / (1 + offset), 0) ** exponent)

    def errors(parameters: Array) -> Array:
        # A photometer's noise grows with the light; an error in the darkest greys matters little.
        return (curve(grey, *parameters) - light) / (0.01 * np.hypot(top * (grey / 255) ** 2.2, 0.15 * top))

    best = least_squares(errors, [0.005, 1.1, 0.01, 2.2], bounds=([-0.2, 0.1, -0.2, 0.5], [1, 10, 0.5, 6])).x
    return lambda at: np.maximum(curve(at, *best), 0), float(best[3])

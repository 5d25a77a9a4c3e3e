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
    table.require([grey, light], "It needs the columns grey (0 to 255) and luminance.")
    greys, lights = table.numbers(grey, 0, 255), table.numbers(light, 0)
    table.refuse(greys.isna(), grey, "but every reading needs one. Fill it in")
    table.refuse(lights.isna(), light, "but every grey needs a reading. Fill it in or remove the row")
    if greys.nunique() < FEWEST_LEVELS or greys.min() != 0 or greys.max() != 255:
        raise UserError(
            f"{path} needs at least {FEWEST_LEVELS} grey levels on the scale of 0 to 255, both ends among them."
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
    expected = _power_curve(grey, light, "cauchy")[0](grey)
    noise = 0.01 * expected + 0.002 * top
    misfit = (light - expected) / noise
    spike = misfit - [np.median(misfit[max(index - 2, 0) : index + 3]) for index in range(len(misfit))]
    if np.abs(spike).max() > 6:
        worst = int(np.abs(spike).argmax())
        raise BadReading(
            int(order[worst]),
            f"The reading {light[worst]:g} for grey {grey[worst]:g} does not fit its neighbours, which suggest about "
            f"{light[worst] - spike[worst] * noise[worst]:.3g}. Measure it again; if it is right, reset the monitor's "
            "contrast.",
        )
    if (fallen := np.maximum.accumulate(light) - light > 0.05 * light + 0.002 * top).any():
        first = int(fallen.argmax())
        raise BadReading(
            int(order[first]),
            f"The reading {light[first]:g} for grey {grey[first]:g} falls below that of a darker grey "
            f"({light[:first].max():g}). Measure both again, with the monitor's dynamic contrast off.",
        )


def fit_curve(readings: Sequence[Reading]) -> tuple[Array, str]:
    """The luminance of every grey, and how it was found.

    A power law with a black level and an offset fits sRGB as well as a pure gamma, and averages the noise away.
    Where the readings stray from it in long runs, the curve follows the readings instead.
    """
    greys, lights = _arrays(readings)
    grey, member = np.unique(greys, return_inverse=True)
    light = np.bincount(member, lights) / np.bincount(member)
    power, exponent = _power_curve(grey, light, "linear")
    stray = (light - power(grey)) / np.ptp(light)
    in_runs = (stray**2).sum() > 1.5 * (np.diff(stray) ** 2).sum()
    if np.abs(stray).max() > (0.006 if in_runs else 0.035):
        curve, how = PchipInterpolator(grey, isotonic_regression(light).x)(GREYS), "interpolated, as no power law fits"
    else:
        curve, how = power(GREYS), f"a power law with a black level, exponent {exponent:.2f}"
    return curve + 1e-7 * np.ptp(curve) * GREYS / 255, how  # strictly rising, even where the display is flat


def worst_error(curve: Array, checks: Sequence[Reading]) -> float:
    """Of fresh readings against the curve, as a share of its range."""
    grey, light = _arrays(checks)
    return float(np.abs(light - np.interp(grey, GREYS, curve)).max() / np.ptp(curve))


def _arrays(readings: Sequence[Reading]) -> tuple[Array, Array]:
    return np.array([reading.grey for reading in readings]), np.array([reading.luminance for reading in readings])


def _power_curve(grey: Array, light: Array, loss: str) -> tuple[Callable[[Array], Array], float]:
    top = np.median(light[grey >= np.sort(grey)[-3]])

    def curve(at: Array, black: float, gain: float, offset: float, exponent: float) -> Array:
        return top * (black + gain * np.maximum((at / 255 + offset) / (1 + offset), 0) ** exponent)

    def errors(parameters: Array) -> Array:
        # A photometer's noise grows with the light; an error in the darkest greys matters little.
        return (curve(grey, *parameters) - light) / (0.01 * np.hypot(top * (grey / 255) ** 2.2, 0.15 * top))

    found = least_squares(
        errors, [0.005, 1.1, 0.01, 2.2], bounds=([-0.2, 0.1, -0.2, 0.5], [1, 10, 0.5, 6]), loss=loss
    ).x
    return lambda at: np.maximum(curve(at, *found), 0), float(found[3])

"""From luminance readings to a curve over all 256 grey levels."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.interpolate import PchipInterpolator
from scipy.optimize import isotonic_regression, least_squares

from ...stimuli.basics import Array
from ...stimuli.display import GREYS
from ...stimuli.errors import UserError
from ..formats.files import decode, read_bytes
from ..formats.profile import Reading
from ..formats.tables import read_table
from ..rendering.formatting import listed

_FEWEST_LEVELS = 8
_MOST_MISFIT = 6  # in units of a photometer's noise
_MOST_STRAY = 3.2  # from a power law that the other readings follow
_GREY = ("grey", "gray", "grey_level", "gray_level", "level", "intensityout", "intensity", "rgb")
_LUMINANCE = ("luminance", "lum", "luminance_(cd/m2)", "luminance_(cd/m²)", "cd/m2", "cd/m²", "luminance0")
_REPEAT = re.compile(r"(luminance|lum)_?\d+")
_MOST_NAMED = 40


class BadReading(UserError):
    """An error about the luminance readings at these `indices`."""

    def __init__(self, indices: Sequence[int], cause: str) -> None:
        super().__init__(cause)
        self.indices = list(indices)


def read_readings(path: Path) -> list[Reading]:
    """A table of grey levels and luminances, refused by row if a reading cannot be right.

    A level may have several readings, in rows or in numbered columns.
    """
    content, added_rows = _as_a_table(path)
    table = read_table(path, (*_GREY, *_LUMINANCE), content, most_rows=5000)
    table = replace(table, cells=table.cells.set_axis(table.cells.index - added_rows))
    grey = next((name for name in _GREY if name in table), _GREY[0])
    columns = [name for name in table.cells.columns if name in _LUMINANCE or _REPEAT.fullmatch(name)] or [_LUMINANCE[0]]
    table.require([grey, *columns], "It needs the columns grey (0 to 255, 0 to 1, or -1 to 1) and luminance.")
    greys = table.numbers(grey, -1, 255)
    lights = pd.concat([table.numbers(name, 0) for name in columns], axis=1).median(axis=1)
    table.refuse(greys.isna(), grey, "but every reading needs one. Fill it in")
    if len(columns) == 1:
        table.refuse(lights.isna(), columns[0], "but every grey needs a reading. Fill it in or remove the row")
    greys = greys[lights.notna()]  # a program that reads each level several times also lists those where all failed
    lights = lights.dropna()
    if 0.99 <= greys.max() <= 1:
        black = -1 if greys.min() < 0 else 0  # PsychoPy's own units begin at -1
        greys = (255 * (greys - black) / (1 - black)).round(1)
    if not spans_the_greys(greys.to_numpy()):
        raise UserError(
            f"{path} has {greys.nunique()} grey levels, from {greys.min():g} to {greys.max():g} of 255. It needs at "
            f"least {_FEWEST_LEVELS}, with black and white among them, on a scale of 0 to 255, 0 to 1, or -1 to 1."
        )
    readings = [Reading(grey=g, luminance=value) for g, value in zip(greys, lights, strict=True)]
    try:
        check_readings(readings)
    except BadReading as bad:
        rows = listed(greys.index[bad.indices], _MOST_NAMED)
        raise UserError(f"{path}, {'row' if len(bad.indices) == 1 else 'rows'} {rows}: {bad}") from None
    return readings


def spans_the_greys(levels: Array) -> bool:
    """Whether there are enough levels, from black to white. Evenly spaced ones can miss an end by one or two."""
    return len(set(levels)) >= _FEWEST_LEVELS and 0 <= min(levels) <= 2 and 253 <= max(levels) <= 255


def _as_a_table(path: Path) -> tuple[bytes, int]:
    """Give a photometer's file separators and a header, if it lacks them. Also returns how many rows were added."""
    content = read_bytes(path)
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return content, 0
    text = decode(content)
    if not re.search(r"[,;\t|]", text):
        text = "\n".join("\t".join(line.split()) for line in text.splitlines())
    if bare := re.match(r"\s*[\d.]+([,;\t]) *[\d.,]+\s*$", text, re.MULTILINE):
        return f"grey{bare[1]}luminance\n{text}".encode(), 1
    return text.encode(), 0


def check_readings(readings: Sequence[Reading]) -> None:
    """Refuse every level that stands out from the rest, and one that falls by more than a photometer's noise."""
    grey, light, first_reading = _by_level(readings)
    top = float(np.median(light[-3:]))
    if top <= 2 * np.median(light[:3]):
        raise BadReading(
            first_reading[-1:].tolist(), "White is hardly brighter than black. Check the photometer, and measure again."
        )
    spikes = _out_of_line(grey, light, top)
    rest = np.setdiff1d(np.arange(len(grey)), spikes)
    spikes = sorted([*spikes, *rest[_off_the_power_law(grey[rest], light[rest], top)]])
    if spikes:
        named = listed((f"{light[one]:g} for grey {grey[one]:g}" for one in spikes), _MOST_NAMED)
        which = "The reading {} does not" if len(spikes) == 1 else "The readings {} do not"
        raise BadReading(
            first_reading[spikes].tolist(),
            f"{which.format(named)} fit the others. Measure again; if nothing changes, reset the monitor's contrast.",
        )
    if (fallen := np.maximum.accumulate(light) - light > 0.05 * light + 0.002 * top).any():
        first = int(fallen.argmax())
        raise BadReading(
            [int(first_reading[first])],
            f"The reading {light[first]:g} for grey {grey[first]:g} falls below that of a darker grey "
            f"({light[:first].max():g}). Measure both again, with the monitor's dynamic contrast off.",
        )


def could_follow(before: Reading, reading: Reading) -> bool:
    """Whether a monitor could give this for the next lighter grey. It is for catching a typing mistake at once."""
    steepest = (reading.grey / max(before.grey, 4)) ** 3.5
    return 0.9 * before.luminance - 0.05 <= reading.luminance <= 1.1 * steepest * (before.luminance + 0.1)


def _by_level(readings: Sequence[Reading]) -> tuple[Array, Array, Array]:
    """Each grey, the median of its readings, and the place of the first of them."""
    greys, lights = _arrays(readings)
    grey, first = np.unique(greys, return_index=True)
    return grey, pd.Series(lights).groupby(greys).median().to_numpy(), first


def _noise(light: Array | float, top: float) -> Array | float:
    """The error to expect of a photometer at this luminance, where white is about `top`."""
    return 0.01 * light + 0.002 * top


def _out_of_line(grey: Array, light: Array, top: float) -> list[int]:
    """The indices of outliers. One makes its neighbours misfit too, so it is the one whose removal helps most."""

    def misfit_without(one: int, stretch: Array) -> float:
        others = stretch[stretch != one]
        return _misfit(grey[others], light[others], top)[np.abs(others - one) <= 4].max()

    misfit = _misfit(grey, light, top)
    suspects = np.flatnonzero(misfit > _MOST_MISFIT / 2)
    spikes = []
    for cluster in np.split(suspects, np.flatnonzero(np.diff(suspects) > 2) + 1):
        if (misfit[cluster] > _MOST_MISFIT).any():
            worst = cluster[misfit[cluster].argmax()]
            stretch = np.arange(max(worst - 9, 0), min(worst + 10, len(grey)))
            near = cluster[np.abs(cluster - worst) <= 2]
            spikes.append(int(min(near, key=lambda one, stretch=stretch: misfit_without(one, stretch))))
    return spikes


def _misfit(grey: Array, light: Array, top: float) -> Array:
    """How far each reading lies from what the nearest four suggest.

    No shape is assumed beyond smoothness, so a display may saturate. Where a line and a parabola through the
    neighbours disagree, the curve bends too sharply to say, and more is allowed.
    """
    places = np.arange(len(grey))[:, None]
    five = np.clip(places - 2, 0, len(grey) - 5) + np.arange(5)
    near = five[five != places].reshape(-1, 4)
    distance = (grey[near] - grey[:, None]) / 255
    line, parabola = (np.linalg.pinv(distance[..., None] ** np.arange(terms))[:, 0] for terms in (2, 3))
    noise = _noise(np.median(light[near], axis=1), top) * np.sqrt(1 + (parabola**2).sum(axis=1))
    bend = np.abs(((line - parabola) * light[near]).sum(axis=1))
    return np.abs(light - (parabola * light[near]).sum(axis=1)) / (noise + bend / 4)


def _off_the_power_law(grey: Array, light: Array, top: float) -> Array:
    """A mask of lone outliers from a power law, if one fits. It shows spikes too small for `_out_of_line`."""
    power, _ = _power_curve(grey, light, loss="cauchy")
    stray = (light - power(grey)) / _noise(power(grey), top)
    beside = np.pad(np.abs(stray), 1)
    alone = np.maximum(beside[:-2], beside[2:]) < np.abs(stray) / 2
    spikes = (np.abs(stray) > _MOST_STRAY) & alone
    spikes[-1] &= stray[-1] > 0  # less than expected, at white, is a display that saturates
    return spikes & (np.quantile(np.abs(stray), 0.8) < 1.5)


def fit_curve(readings: Sequence[Reading]) -> tuple[Array, str]:
    """The luminance of every grey, and how it was found.

    A power law with a black level and an offset fits sRGB as well as a pure gamma, and averages the noise away.
    Where the readings stray from it in long runs, the curve follows the readings instead.
    """
    grey, light, _ = _by_level(readings)
    power, exponent = _power_curve(grey, light)
    stray = (light - power(grey)) / np.ptp(light)
    in_runs = (stray**2).sum() > 1.5 * (np.diff(stray) ** 2).sum()
    if np.abs(stray).max() > (0.006 if in_runs else 0.035):
        curve = PchipInterpolator(grey, isotonic_regression(light).x)(np.clip(GREYS, grey[0], grey[-1]))
        how = "interpolated, as no power law fits"
    else:
        curve = power(GREYS)
        how = f"a power law with a black level, exponent {exponent:.2f}"
    return curve + 1e-7 * np.ptp(curve) * GREYS / 255, how  # strictly rising, even where the display is flat


def worst_error(curve: Array, checks: Sequence[Reading]) -> float:
    """The largest error of fresh readings against the curve, as a share of its range."""
    grey, light = _arrays(checks)
    return float(np.abs(light - np.interp(grey, GREYS, curve)).max() / np.ptp(curve))


def _arrays(readings: Sequence[Reading]) -> tuple[Array, Array]:
    return np.array([reading.grey for reading in readings]), np.array([reading.luminance for reading in readings])


def _power_curve(grey: Array, light: Array, loss: str = "linear") -> tuple[Callable[[Array], Array], float]:
    """Fit a power law with a black level and an offset. Returns the function and its exponent."""
    top = np.median(light[grey >= np.sort(grey)[-3]])

    def curve(at: Array, black: float, gain: float, offset: float, exponent: float) -> Array:
        return top * (black + gain * np.maximum((at / 255 + offset) / (1 + offset), 0) ** exponent)

    def errors(parameters: Array) -> Array:
        # A photometer's noise grows with the light; an error in the darkest greys matters little.
        return (curve(grey, *parameters) - light) / (0.01 * np.hypot(top * (grey / 255) ** 2.2, 0.15 * top))

    best = least_squares(errors, [0.005, 1.1, 0.01, 2.2], bounds=([-0.2, 0.1, -0.2, 0.5], [1, 10, 0.5, 6]), loss=loss).x
    return lambda at: np.maximum(curve(at, *best), 0), float(best[3])

"""Luminance from an existing PsychoPy Monitor Center calibration."""

from typing import Any

import numpy as np
from psychopy import logging, monitors

from ...analysis.display.luminance import FEWEST_LEVELS, BadReading, check_readings
from ...analysis.formats.profile import Reading
from ...stimuli.errors import UserError, did_you_mean


def readings_of(name: str) -> list[Reading]:
    """Its photometer readings if it kept them, or else points on its gamma curve."""
    logging.console.setLevel(logging.ERROR)
    known = monitors.getAllMonitors()
    if name not in known:
        raise UserError(
            f"PsychoPy's Monitor Center has no monitor '{name}'. "
            f"{did_you_mean(name, known) if known else 'It has none.'}"
        )
    monitor: Any = monitors.Monitor(name, autoLog=False)
    levels = monitor.getLevelsPre()
    lights = monitor.getLumsPre()
    if levels is not None and lights is not None and len(levels) >= FEWEST_LEVELS and max(levels) == 255:
        greys = np.array(levels, float)
        light = np.atleast_2d(lights)[0]
    else:
        grid = monitor.getGammaGrid()
        guns = monitor.getGamma()
        black = 0
        white = 1
        gamma = 1 if guns is None else _of_grey(np.atleast_1d(guns), grid)
        if grid is not None and grid[0][2] != 1:  # its first row is for grey itself
            black, white, gamma = grid[0][:3]
        if gamma == 1:
            raise UserError(
                f"The monitor '{name}' has no gamma calibration in PsychoPy. Calibrate without --psychopy-monitor."
            )
        greys = np.linspace(0, 255, 18)
        # PsychoPy's three equations differ in how much of the black level stands inside the power.
        inside = {2: black ** (1 / gamma), 4: grid[0][4] if grid is not None else 0}.get(
            monitor.getLinearizeMethod(), 0
        )
        inside = max(float(np.nan_to_num(inside)), 0)
        outside = black - inside**gamma
        light = outside + (inside + ((white - outside) ** (1 / gamma) - inside) * greys / 255) ** gamma
    readings = [Reading(grey=float(grey), luminance=float(value)) for grey, value in zip(greys, light, strict=True)]
    try:
        check_readings(readings)
    except BadReading as bad:
        raise UserError(f"PsychoPy's monitor '{name}': {bad}") from None
    return readings


def _of_grey(gammas: Any, grid: Any) -> float:
    """From one gamma, or one for each gun: the gamma of their summed light at half drive."""
    if len(gammas) == 1:
        return float(gammas[0])
    shares = [0.2126, 0.7152, 0.0722]  # as in sRGB, unless they were measured
    if grid is not None and np.ptp(grid[1:, 1]) > 0:
        shares = grid[1:, 1] - grid[1:, 0]
    return round(float(-np.log2(np.average(0.5 ** gammas[-3:].astype(float), weights=shares))), 6)

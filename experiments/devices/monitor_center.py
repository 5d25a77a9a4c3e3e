"""Luminance from an existing PsychoPy Monitor Center calibration."""

from typing import Any

import numpy as np
from psychopy import logging, monitors

from ...analysis.display.luminance import BadReading, check_readings, fit_curve, spans_the_greys
from ...analysis.formats.profile import Reading
from ...stimuli.errors import UserError, did_you_mean

_CURVE_TOLERANCE = 0.015  # as a share of the range: about 0.15 in gamma


def readings_of(name: str) -> list[Reading]:
    """The readings of a monitor's newest calibration, or points on its gamma curve if that was not fitted to them."""
    logging.console.setLevel(logging.ERROR)
    known = monitors.getAllMonitors()
    if name not in known:
        raise UserError(
            f"PsychoPy's Monitor Center has no monitor '{name}'. "
            f"{did_you_mean(name, known) if known else 'It has none.'}"
        )
    monitor: Any = monitors.Monitor(name, autoLog=False)
    monitor.setCurrent(max(monitor.calibNames, key=lambda one: monitor.calibs[one].get("calibDate") or 0))
    readings = _measured(monitor)
    on_the_curve = _on_its_gamma_curve(monitor)
    # A calibration that was copied keeps the old readings, even after a new gamma has been typed in.
    if on_the_curve and (not readings or _differ(readings, on_the_curve)):
        readings = on_the_curve
    if not readings:
        raise UserError(
            f"The monitor '{name}' has no gamma calibration in PsychoPy. Measure the luminance in another way."
        )
    try:
        check_readings(readings)
    except BadReading as bad:
        raise UserError(f"PsychoPy's monitor '{name}': {bad}") from None
    return readings


def _measured(monitor: Any) -> list[Reading]:
    levels = monitor.getLevelsPre()
    lights = monitor.getLumsPre()
    if levels is None or lights is None or not spans_the_greys(levels):
        return []
    of_grey = np.atleast_2d(lights)[0]
    return _readings(levels, of_grey) if len(of_grey) == len(levels) else []


def _on_its_gamma_curve(monitor: Any) -> list[Reading]:
    grid = monitor.getGammaGrid()
    guns = monitor.getGamma()
    black = 0
    white = 1
    gamma = 1 if guns is None else _gamma_of_grey(np.atleast_1d(guns), grid)
    if grid is not None and grid[0][2] != 1:  # its first row is for grey itself
        black, white, gamma = grid[0][:3]
    if gamma == 1:
        return []
    greys = np.linspace(0, 255, 18)
    # PsychoPy's three equations differ in how much of the black level stands inside the power.
    inside = {2: black ** (1 / gamma), 4: grid[0][4] if grid is not None else 0}.get(monitor.getLinearizeMethod(), 0)
    inside = max(float(np.nan_to_num(inside)), 0)
    outside = black - inside**gamma
    return _readings(greys, outside + (inside + ((white - outside) ** (1 / gamma) - inside) * greys / 255) ** gamma)


def _readings(greys: Any, lights: Any) -> list[Reading]:
    return [Reading(grey=float(grey), luminance=float(light)) for grey, light in zip(greys, lights, strict=True)]


def _differ(readings: list[Reading], on_the_curve: list[Reading]) -> bool:
    """Whether the readings fit another gamma much better, so that this curve cannot have been fitted to them."""
    measured, stated = ((curve - curve[0]) / np.ptp(curve) for curve, _ in map(fit_curve, (readings, on_the_curve)))
    return abs(np.mean(measured - stated)) > _CURVE_TOLERANCE


def _gamma_of_grey(gammas: Any, grid: Any) -> float:
    """The gamma of grey. Given a gamma for each gun, it is that of their summed light at half drive."""
    if len(gammas) == 1:
        return float(gammas[0])
    shares = [0.2126, 0.7152, 0.0722]  # as in sRGB, unless they were measured
    if grid is not None and np.ptp(grid[1:, 1]) > 0:
        shares = grid[1:, 1] - grid[1:, 0]
    return round(float(-np.log2(np.average(0.5 ** gammas[-3:].astype(float), weights=shares))), 6)

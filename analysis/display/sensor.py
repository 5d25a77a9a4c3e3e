"""The physical duration of each flash, from a light sensor on the corner patch."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.signal import welch

from ...stimuli.basics import Array
from ...stimuli.errors import UserError
from ..formats.tables import Table, read_table

_SECONDS = ("time_s", "time_(s)", "seconds", "time", "t")
_MILLISECONDS = ("time_ms", "time_(ms)", "ms")
_LIGHT = ("light", "sensor", "photodiode", "luminance", "voltage", "voltage_(v)", "volts", "signal", "value")
_ONSETS = ("onset_ms", "onset_s")
_DURATIONS = ("duration_ms", "duration_s")
_LONGEST_GAP_S = 0.03  # between two pulses of one flash: more than a period at any refresh rate


@dataclass(frozen=True)
class Trace:
    """A light sensor's samples."""

    time_s: Array
    light: Array

    @property
    def step_s(self) -> float:
        return float((self.time_s[-1] - self.time_s[0]) / (len(self.time_s) - 1))


@dataclass(frozen=True)
class Sensed:
    """The length of each flash that the sensor saw."""

    durations_ms: Array
    pulse_hz: float | None = None  # of a backlight that flickers at a rate of its own


def read_sensor(path: Path, planned_ms: float, refresh_hz: float) -> Sensed:
    """A trace of samples, or a timing box's list of onsets and durations."""
    table = read_table(path, (*_SECONDS, *_MILLISECONDS, *_LIGHT, *_ONSETS, *_DURATIONS))
    if any(name in table for name in _DURATIONS):
        sensed = _from_list(table)
    else:
        trace = _trace(table)
        sensed = Sensed(durations_ms(trace, planned_ms), _flicker_hz(trace))
    own_rate = sensed.pulse_hz and abs(sensed.pulse_hz / refresh_hz - 1) > 0.2  # a CRT pulses once a refresh
    return sensed if own_rate else Sensed(sensed.durations_ms)


def _first_present(table: Table, names: tuple[str, ...]) -> str:
    """Whichever of these names the table has, or the first, for an error to ask for."""
    return next((name for name in names if name in table), names[0])


def _from_list(table: Table) -> Sensed:
    seconds = []
    for names in (_ONSETS, _DURATIONS):
        name = _first_present(table, names)
        table.require([name], "A timing box's list needs onset_ms and duration_ms, or onset_s and duration_s.")
        values = table.numbers(name, 0)
        table.refuse(values.isna(), name, "but every flash needs one. Remove the row")
        if names is _ONSETS:
            table.refuse(values.diff() <= 0, name, "which is not later than the row before. Sort the rows by it")
        seconds.append(values.to_numpy() / (1000 if name.endswith("_ms") else 1))
    onsets, lengths = seconds
    same_flash = onsets[1:] - (onsets + lengths)[:-1] < _LONGEST_GAP_S
    if same_flash.sum() <= len(onsets) / 2:
        return Sensed(1000 * lengths)
    period = float(np.median(np.diff(onsets)[same_flash]))
    flashes = np.split(onsets, np.flatnonzero(~same_flash) + 1)
    return Sensed(np.array([1000 * (np.ptp(pulses) + period) for pulses in flashes]), 1 / period)


def _flicker_hz(trace: Trace) -> float | None:
    """The rate of a strong, regular ripple. The flashes' own edges spread over every frequency, and make no peak."""
    frequencies, power = welch(trace.light, 1 / trace.step_s, nperseg=min(round(0.2 / trace.step_s), len(trace.light)))
    fast = frequencies > 40
    peak = power[fast].argmax()
    ripple = np.sqrt(power[fast][max(peak - 1, 0) : peak + 2].sum() * frequencies[1])
    strong = ripple > 0.03 * np.ptp(np.quantile(trace.light, [0.01, 0.99]))
    around = np.median(power[fast][max(peak - 6, 0) : peak + 7])
    return float(frequencies[fast][peak]) if strong and power[fast][peak] > 8 * around else None


def _trace(table: Table) -> Trace:
    path = table.name
    time = _first_present(table, _SECONDS + _MILLISECONDS)
    light = _first_present(table, _LIGHT)
    table.require(
        [time, light], "A trace needs the columns time_s (or time_ms) and light, and a list onset_ms and duration_ms."
    )
    times = table.numbers(time)
    lights = table.numbers(light)
    for name, values in ((time, times), (light, lights)):
        table.refuse(values.isna(), name, "but every sample needs one. Remove the row")
    table.refuse(times.diff() <= 0, time, "which is not later than the row before. Save the times with more decimals")
    if len(times) < 100:
        raise UserError(
            f"{path} has only {len(times)} samples. Record the whole pilot, at 1,000 samples a second or more."
        )
    trace = Trace(times.to_numpy() / (1000 if time in _MILLISECONDS else 1), lights.to_numpy())
    if trace.step_s > 0.005:
        raise UserError(
            f"{path}: samples are {trace.step_s:.3g} s apart. If the times are milliseconds, call the column time_ms; "
            "otherwise record at 1,000 samples a second or more."
        )
    return trace


def durations_ms(trace: Trace, planned_ms: float) -> Array:
    """Some sensors' voltage falls with light, so the trace is read both ways up. The likelier reading is kept."""
    readings = [_durations_s(trace, sign * trace.light) * 1000 for sign in (1, -1)]
    plausible = [lengths[(lengths > planned_ms / 3) & (lengths < planned_ms * 3)] for lengths in readings]
    return max(plausible, key=lambda lengths: np.exp(-np.abs(lengths / planned_ms - 1) / 0.1).sum())


def _durations_s(trace: Trace, light: Array) -> Array:
    """On an LCD, the time at half height. On a CRT, the number of pulses times their period."""
    low, high = np.quantile(light, [0.2, 0.995])
    if high <= low:
        return np.array([])
    level = (light - low) / (high - low)
    # Two thresholds, so that noise near one of them makes no edge.
    decided = np.flatnonzero((level > 0.45) | (level < 0.2))
    edges = np.diff((level[decided] > 0.45).astype(int))
    rises = decided[1:][edges > 0]
    falls = decided[1:][edges < 0]
    falls = falls[falls > rises[0]] if len(rises) else falls[:0]
    if not len(falls):
        return np.array([])
    rises = rises[: len(falls)]
    time = trace.time_s
    breaks = np.flatnonzero(time[rises[1:]] - time[falls[:-1]] > _LONGEST_GAP_S) + 1
    flashes = list(zip(np.split(rises, breaks), np.split(falls, breaks), strict=True))

    if np.median([len(up) for up, _ in flashes]) > 2:
        spans = np.array([time[up[-1]] - time[up[0]] for up, _ in flashes])
        rough = np.median(np.concatenate([np.diff(time[up]) for up, _ in flashes]))
        rough = np.mean([step for up, _ in flashes for step in np.diff(time[up]) if abs(step / rough - 1) < 0.4])
        periods = np.round(spans / rough)
        return (periods + 1) * spans.sum() / periods.sum()

    # Summing the middle of each edge averages its noise, where a single crossing would jump with it.
    margin = round(_LONGEST_GAP_S / 2 / trace.step_s)
    widths = np.gradient(time)
    dark = np.median(level[level < 0.2])
    lit = np.median(np.concatenate([level[up[0] : down[-1]] for up, down in flashes]))
    share = np.clip(((level - dark) / (lit - dark) - 0.3) / 0.4, 0, 1) * widths
    return np.array([share[max(up[0] - margin, 0) : down[-1] + margin].sum() for up, down in flashes])

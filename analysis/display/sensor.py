"""The physical duration of each flash, from a light sensor on the corner patch."""

import struct
import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.io import wavfile
from scipy.signal import spectrogram

from ...stimuli.basics import Array
from ...stimuli.errors import UserError
from ..formats.tables import Table, read_table
from .edges import LONGEST_GAP_S, Trace, find_flashes, likely_flashes, without_hum

_SECONDS = ("time_s", "time_(s)", "seconds", "time", "t")
_MILLISECONDS = ("time_ms", "time_(ms)", "ms")
_LIGHT = ("light", "sensor", "photodiode", "luminance", "voltage", "voltage_(v)", "volts", "signal", "value")
_ONSETS = ("onset_ms", "onset_s", "onset")
_DURATIONS = ("duration_ms", "duration_s", "duration")
_FASTEST_HZ = 2000  # a faster trace is averaged down to about this
_LONGEST_STEP_S = 0.0012  # a coarser trace cannot give a duration to a millisecond
_MOST_WAV_BYTES = 1_000_000_000
_MOST_NOTES_BYTES = 10_000
_SAME_FLASH_S = 0.03
_LONGEST_BOUNCE_S = 0.003
_WRONG_HEADER = (
    "is longer than its header says, as when a recorder is stopped before it has closed its file. Import it into a "
    "sound editor as raw data and save it as a new WAV file, or record again."
)


@dataclass(frozen=True)
class Sensed:
    """The onset and duration of each flash that the sensor could read."""

    onsets_s: Array
    durations_ms: Array
    pulse_hz: float | None = None  # of a backlight that flickers at a rate of its own

    def of_flashes(self, shown_s: Array) -> Array | None:
        """The duration of each flash that was shown at these times, and NaN for one that could not be read.

        The sensor has its own clock, so the two are matched by their gaps; failing that, by their order if all were
        read. None if neither can be done.
        """
        if len(self.onsets_s) > 2 and np.isfinite(shown_s).all():
            lags = np.subtract.outer(self.onsets_s[:: len(self.onsets_s) // 3], shown_s).ravel()
            lag = max(lags, key=lambda one: (self._nearest(shown_s + one) >= 0).sum())
            nearest = self._nearest(shown_s + lag)
            if (nearest >= 0).sum() >= 0.8 * len(self.onsets_s):
                return np.where(nearest >= 0, self.durations_ms[nearest], np.nan)
        return self.durations_ms if len(self.durations_ms) == len(shown_s) else None

    def _nearest(self, times_s: Array) -> Array:
        """The place of the flash that began at each time, or -1."""
        places = np.minimum(np.searchsorted(self.onsets_s, times_s - _SAME_FLASH_S), len(self.onsets_s) - 1)
        return np.where(np.abs(self.onsets_s[places] - times_s) <= _SAME_FLASH_S, places, -1)


def read_sensor(path: Path, planned_ms: float, refresh_hz: float) -> Sensed:
    """A trace of samples, as a table or a WAV file, or a timing box's list of onsets and durations."""
    if path.suffix.lower() == ".wav":
        return from_sound(*_read_wav(path), planned_ms, refresh_hz)
    table = read_table(path, (*_SECONDS, *_MILLISECONDS, *_LIGHT, *_ONSETS, *_DURATIONS))
    if any(name in table for name in _DURATIONS):
        sensed = _from_list(table, planned_ms)
        _refuse_other_units(table, sensed.durations_ms, planned_ms)
    else:
        sensed = from_trace(_trace(table), planned_ms)
    return _allowing_for_a_crt(sensed, refresh_hz)


def from_sound(rate_hz: float, samples: Array, planned_ms: float, refresh_hz: float) -> Sensed:
    """The flashes in a sound card's samples x channels, from whichever channel holds most."""
    if np.ptp(samples, axis=0).max() == 0:
        raise UserError(
            "The recording is pure silence, so nothing was measured. Allow the program that records to use the "
            "microphone (on macOS under System Settings, Privacy & Security), see that the input is not muted, and "
            "record again."
        )
    step_s = _averaged_together(rate_hz) / rate_hz
    channels = [_downsampled(channel, rate_hz) for channel in samples.reshape(len(samples), -1).T]
    sensed = [from_trace(Trace(step_s * np.arange(len(light)), light), planned_ms) for light in channels]
    best = max(sensed, key=lambda one: likely_flashes(one.durations_ms / planned_ms))
    return _allowing_for_a_crt(best, refresh_hz)


def _allowing_for_a_crt(sensed: Sensed, refresh_hz: float) -> Sensed:
    """Clear `pulse_hz` if it is near the refresh rate: a CRT pulses once a refresh, which is no fault."""
    own_rate = sensed.pulse_hz and abs(sensed.pulse_hz / refresh_hz - 1) > 0.2
    return sensed if own_rate else replace(sensed, pulse_hz=None)


def from_trace(trace: Trace, planned_ms: float) -> Sensed:
    """The flashes in a sensor's samples."""
    trace = without_hum(Trace(*(_downsampled(values, 1 / trace.step_s) for values in (trace.time_s, trace.light))))
    onsets_s, durations_s = find_flashes(trace, planned_ms / 1000)
    return Sensed(onsets_s, 1000 * durations_s, _flicker_hz(trace))


def _averaged_together(rate_hz: float) -> int:
    """How many samples are averaged into one, to bring this rate down to about _FASTEST_HZ."""
    return max(round(rate_hz) // _FASTEST_HZ, 1)


def _downsampled(values: Array, rate_hz: float) -> Array:
    """Downsample by averaging neighbouring samples."""
    together = _averaged_together(rate_hz)
    return values[: len(values) // together * together].reshape(-1, together).mean(axis=1)


def _read_wav(path: Path) -> tuple[float, Array]:
    try:
        if path.stat().st_size > _MOST_WAV_BYTES:
            raise UserError(f"{path} is past the limit of 1 GB. Record a shorter pilot.")
        with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):  # of a recorder's own notes
            rate_hz, samples = wavfile.read(path)
    except UnboundLocalError:  # scipy's, if the header gives a size of 0
        raise UserError(f"{path} {_WRONG_HEADER}") from None
    except (OSError, ValueError, struct.error) as error:
        raise UserError(f"{path} cannot be read ({error}). Save the recording as an uncompressed WAV file.") from None
    if samples.nbytes < 0.9 * path.stat().st_size - _MOST_NOTES_BYTES:
        raise UserError(f"{path} {_WRONG_HEADER}")
    if len(samples) < rate_hz or rate_hz < 1000:
        raise UserError(
            f"{path} is too short or too coarse. Record the whole pilot, at 1,000 samples a second or more."
        )
    return rate_hz, samples


def _first_present(table: Table, names: tuple[str, ...]) -> str:
    """Whichever of these names the table has, or the first, for an error to ask for."""
    return next((name for name in names if name in table), names[0])


def _from_list(table: Table, planned_ms: float) -> Sensed:
    """Read a timing box's list. Columns without a unit are taken as s or ms, whichever better fits the plan."""
    columns = {}
    for names in (_ONSETS, _DURATIONS):
        name = _first_present(table, names)
        table.require([name], "A timing box's list needs onset_ms and duration_ms, or onset_s and duration_s.")
        values = table.numbers(name, 0)
        table.refuse(values.isna(), name, "but every flash needs one. Remove the row")
        if names is _ONSETS:
            table.refuse(values.diff() <= 0, name, "which is not later than the row before. Sort the rows by it")
        columns[name] = values.to_numpy()
    readings = []
    for bare_unit_s in (1, 0.001):
        units_s = {"s": 1, "ms": 0.001, "": bare_unit_s}
        readings.append(_from_pulses(*(values * units_s[name.partition("_")[2]] for name, values in columns.items())))

    def how_likely(reading: Sensed) -> tuple[float, int]:
        count = len(reading.onsets_s)
        return round(likely_flashes(reading.durations_ms / planned_ms) / max(count, 1), 6), count

    return max(readings, key=how_likely)


def _from_pulses(onsets_s: Array, lengths_s: Array) -> Sensed:
    """Join close pulses into flashes: they are a CRT's frames, or one long pulse with bounces at its edges."""
    if not len(onsets_s):
        return Sensed(onsets_s, lengths_s)
    ends_s = onsets_s + lengths_s

    def joined(gap_s: float) -> tuple[Array, Array]:
        """The first and the last pulse of each series that has no such gap."""
        firsts = np.flatnonzero(np.r_[True, onsets_s[1:] - ends_s[:-1] >= gap_s])
        return firsts, np.r_[firsts[1:], len(onsets_s)] - 1

    firsts, lasts = joined(LONGEST_GAP_S)
    steady_from_s = np.minimum((ends_s[lasts] - onsets_s[firsts]) / 2, LONGEST_GAP_S)
    if np.mean(np.maximum.reduceat(lengths_s, firsts) >= steady_from_s) >= 0.5:
        firsts, lasts = joined(_LONGEST_BOUNCE_S)
        spans_s = ends_s[lasts] - onsets_s[firsts]
        no_glitch = spans_s >= min(_LONGEST_BOUNCE_S, spans_s.max())
        return Sensed(onsets_s[firsts][no_glitch], 1000 * spans_s[no_glitch])
    period_s = float(np.median(np.delete(np.diff(onsets_s), lasts[:-1])))
    return Sensed(onsets_s[firsts], 1000 * (onsets_s[lasts] - onsets_s[firsts] + period_s), 1 / period_s)


def _refuse_other_units(table: Table, durations_ms: Array, planned_ms: float) -> None:
    usual_ms = np.median(durations_ms) if len(durations_ms) else planned_ms
    if not 1 / 3 < usual_ms / planned_ms < 3:
        raise UserError(
            f"{table.name}: flashes of {planned_ms:.0f} ms cannot have lasted {usual_ms:,.6g} ms. "
            "Name the columns by their units: onset_ms and duration_ms, or onset_s and duration_s."
        )


def _flicker_hz(trace: Trace) -> float | None:
    """The rate of a strong, regular ripple. The flashes' own edges spread over every frequency, and make no peak."""
    length = min(round(0.2 / trace.step_s), len(trace.light))
    frequencies, _, spectra = spectrogram(trace.light, 1 / trace.step_s, "hann", length, length // 2)
    power = np.quantile(spectra, 0.75, axis=1)  # flashes fill much of a trace, and bursts of noise little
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
    if trace.step_s > _LONGEST_STEP_S:
        raise UserError(
            f"{path}: samples are {trace.step_s:.3g} s apart. If the times are milliseconds, call the column time_ms; "
            "otherwise record at 1,000 samples a second or more."
        )
    return trace

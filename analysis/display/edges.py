"""Finding flashes in a light sensor's trace, by the slope of their edges.

A sound card blocks steady signals and may invert, so the level of a trace means little. Its slope still peaks at each
edge. A flash is kept only if its edges are clean, so that a duration is missing rather than wrong.
"""

from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from ...stimuli.basics import Array

LONGEST_GAP_S = 0.03  # between two pulses of one flash: more than a period at any refresh rate
_SMOOTHING_S = 0.0012
_MAINS_HZ = (50, 60, 100, 120)
_HUM_BLOCK_S = 1.0
_FINE_S = 0.0001
_BEFORE, _AFTER, _REACH = 100, 150, 30  # in fine steps: what is compared round an edge, and how far it may be moved
_LEAST_EDGE_SD = 5  # noise alone has peaks of up to about 4.5 SD, though never evenly spaced as pulses are
_MOST_ERROR_S = 0.00019  # the standard error of an edge; a duration is then all but surely within 1 ms


@dataclass(frozen=True)
class Trace:
    """A light sensor's samples."""

    time_s: Array
    light: Array

    @property
    def step_s(self) -> float:
        return float((self.time_s[-1] - self.time_s[0]) / (len(self.time_s) - 1))


class _Candidates(NamedTuple):
    """One reading of a trace. Each flash is the samples at which it has its slope's peaks."""

    flashes: list[Array]
    pulsed: bool  # as on a CRT: a rise for each frame. Otherwise a rise and a fall
    lengths_s: Array


def without_hum(trace: Trace) -> Trace:
    """Resample evenly and subtract mains hum, fitted to the changes between samples, where edges are outliers."""
    time = trace.time_s[0] + trace.step_s * np.arange(len(trace.time_s))
    light = np.interp(time, trace.time_s, trace.light)
    half = round(_HUM_BLOCK_S / 2 / trace.step_s)
    angles = 2 * np.pi * np.outer(np.arange(2 * half + 1) * trace.step_s, _MAINS_HZ)
    waves = np.hstack([np.sin(angles), np.cos(angles)])
    fade = np.hanning(len(waves))
    usual = np.median(np.abs(np.diff(light))) + 1e-4 * np.ptp(light)
    hum = np.zeros(len(light))
    for start in range(-half, len(light) - 1, half):
        within = slice(max(-start, 0), min(len(waves), len(light) - start))
        place = slice(start + within.start, start + within.stop)
        changes = np.diff(light[place])
        terms = np.diff(waves[within], axis=0)
        sizes = np.zeros(waves.shape[1])
        for _ in range(6):
            weighted = terms.T / (1 + ((changes - terms @ sizes) / (4 * usual + 1e-30)) ** 2) ** 2
            sizes = np.linalg.solve(
                weighted @ terms + 1e-3 * np.diag((terms**2).sum(axis=0) + 1e-9), weighted @ changes
            )
        hum[place] += (fade * (waves @ sizes))[within]
    return Trace(time, light - hum)


def find_flashes(trace: Trace, planned_s: float) -> tuple[Array, Array]:
    """The onset and the duration, in seconds, of each flash that can be read in a trace without hum.

    Noise can be far larger than the flashes, so no threshold can be known beforehand. Each is tried, both ways up, and
    the reading with most flashes of about the planned length is kept.
    """
    slope = gaussian_filter1d(trace.light, _SMOOTHING_S / trace.step_s, order=1)
    largest = np.abs(slope).max()
    if not largest:
        return np.array([]), np.array([])
    noise_sd = 4 * np.quantile(np.abs(slope), 0.2)  # from the quietest fifth, which flashes and bursts leave alone
    least = max(1.5 * noise_sd, largest / 1000)
    thresholds = least * 1.25 ** np.arange(max(np.log(largest / least) / np.log(1.25), 1))
    readings = [
        candidates
        for sign, threshold in product((1, -1), thresholds)
        for candidates in _candidates(sign * slope, threshold, trace.step_s, planned_s)
        if candidates.pulsed or threshold > _LEAST_EDGE_SD * noise_sd
    ]
    best = max(readings, key=lambda one: likely_flashes(one.lengths_s / planned_s))
    if not best.flashes:
        return np.array([]), np.array([])
    if best.pulsed:
        periods = np.array([len(peaks) - 1 for peaks in best.flashes])
        period_s = trace.step_s * sum(np.ptp(peaks) for peaks in best.flashes) / periods.sum()
        return trace.time_s[[peaks[0] for peaks in best.flashes]], (periods + 1) * period_s
    onsets, offsets = (_edge_times(trace, slope, peaks) for peaks in np.array(best.flashes).T)
    readable = np.isfinite(offsets - onsets)
    return onsets[readable], (offsets - onsets)[readable]


def likely_flashes(shares_of_plan: Array) -> float:
    """A count of lengths, each weighed by how near it is to the plan.

    One that is a frame or two off counts in full, or a reading that hid that would be preferred.
    """
    return float(np.exp(-np.maximum(np.abs(shares_of_plan - 1), 0.15) / 0.1).sum())


def _candidates(slope: Array, threshold: float, step_s: float, planned_s: float) -> list[_Candidates]:
    """Read the peaks above `threshold` twice, as steady and as pulsed flashes. Close peaks form one cluster."""
    rises, falls = (find_peaks(way * slope, height=threshold, prominence=threshold / 2)[0] for way in (1, -1))
    peaks = np.union1d(rises, falls)
    gaps_s = np.diff(peaks) * step_s
    # A cluster is a lone edge, a CRT's flash, or a burst of noise.
    clusters = np.split(peaks, np.flatnonzero(gaps_s > LONGEST_GAP_S) + 1)
    # The two edges of a very short flash lie close together too.
    edges = np.split(peaks, np.flatnonzero(gaps_s > min(LONGEST_GAP_S, planned_s / 2)) + 1)
    steady = [
        np.r_[first, second]
        for first, second in pairwise(edges)
        if len(first) == len(second) == 1 and slope[first[0]] > 0 > slope[second[0]]
    ]
    pulsed = [
        ups for cluster in clusters if len(cluster) > 2 and _is_pulsing(ups := cluster[slope[cluster] > 0], slope)
    ]
    readings = []
    for flashes, is_pulsed in ((steady, False), (pulsed, True)):
        lengths = step_s * np.array([np.ptp(one) * (len(one) / (len(one) - 1) if is_pulsed else 1) for one in flashes])
        likely = np.flatnonzero((planned_s / 3 < lengths) & (lengths < 3 * planned_s))
        readings.append(_Candidates([flashes[index] for index in likely], is_pulsed, lengths[likely]))
    return readings


def _is_pulsing(ups: Array, slope: Array) -> bool:
    """Whether these rises are evenly spaced and alike, with no weaker one among them or for some frames round them."""
    if len(ups) < 3 or ups[0] < 3 * (ups[1] - ups[0]):
        return False
    period = np.mean(np.diff(ups))
    height = np.median(slope[ups])
    round_them = np.arange(max(ups[0] - round(4.5 * period), 0), min(ups[-1] + round(4.5 * period), len(slope)))
    beside = slope[round_them[np.abs(round_them[:, None] - ups).min(axis=1) > period / 3]]
    even = np.abs(np.diff(ups) - period).max() < 1 + period / 10
    alike = np.abs(slope[ups] / height - 1).max() < 0.45
    right_way_up = slope[round_them].min() > -1.3 * height  # a pulse rises more steeply than it fades
    return bool(even and alike and right_way_up and beside.max() < 0.4 * height)


def _edge_times(trace: Trace, slope: Array, peaks: Array) -> Array:
    """The time of each edge, found by sliding it along the median edge. NaN for one that fits too badly."""
    samples = np.arange(len(slope))
    around = np.arange(-_BEFORE, _AFTER + 1) * _FINE_S
    shifts = np.arange(-_REACH, _REACH + 1) * _FINE_S

    def shapes(times: Array, light: Array) -> Array:
        values = np.interp(times[..., None] + around, trace.time_s, light)
        return values - values.mean(axis=-1, keepdims=True)

    # Noise is less between samples than on them, which would draw an unsmoothed fit there.
    smooth = gaussian_filter1d(trace.light, 1)
    times = trace.time_s[peaks]
    for _ in range(2):
        typical = np.median(shapes(times, smooth), axis=0)
        errors = np.array([((shapes(time + shifts, smooth) - typical) ** 2).mean(axis=1) for time in times])
        times = times + shifts[errors.argmin(axis=1)]
    typical = np.median(shapes(times, trace.light), axis=0)
    misfit = np.sqrt(((shapes(times, trace.light) - typical) ** 2).mean(axis=1))

    per_sample = round(trace.step_s / _FINE_S) or 1
    sharpness = np.linalg.norm(np.diff(typical[::per_sample])) / trace.step_s
    clean = (misfit < 1.7 * np.median(misfit) + 0.02 * np.ptp(typical)) & (misfit < _MOST_ERROR_S * sharpness)
    if not clean.any():
        return np.full(len(times), np.nan)

    # All the clean ones together say where the steepest point lies.
    at = (times[clean, None] + shifts - trace.time_s[0]) / trace.step_s
    steepness = np.abs(np.interp(at, samples, slope).mean(axis=0))
    top = np.maximum(steepness - 0.6 * steepness.max(), 0)
    return np.where(clean, times + top @ shifts / top.sum(), np.nan)

"""The one-page reports of a timing pilot and of a calibration."""

import numpy as np
from matplotlib.figure import Figure

from ...stimuli.basics import Array
from ...stimuli.display import GREYS
from ..formats.profile import SYNC_REMEDY, UNSTEADY_REMEDY, Profile
from ..rendering import plots
from ..rendering.templates import render, sentences
from ..store.output import OutputFolder
from .checks import Check, TimingPilot, TimingResult
from .sensor import Sensed


def write_timing(pilot: TimingPilot, sensed: Sensed | None, out: OutputFolder) -> TimingResult:
    """Save a pilot with its report."""
    result = TimingResult(pilot, sensed)
    matched = result.matched_ms
    table = pilot.table if matched is None else pilot.table.assign(sensor_ms=matched.round(3))
    sensor_ms = None if matched is None else result.read_ms
    figure = _timing_figure(pilot, matched)
    values = {"pilot": pilot, "checks": result.checks, "remedies": remedies(result.checks), "sensor_ms": sensor_ms}
    out.add("report.html", render("display/timing.html", figure=figure, **values))
    out.add("timing.json", pilot.model_dump_json(indent=1))
    out.add("figures/timing.svg", figure)
    out.table("timing", table)
    out.save()
    return result


def remedies(results: list[Check]) -> dict[str, list[Check]]:
    """Each remedy that is needed, with the failed checks that it mends."""
    needed: dict[str, list[Check]] = {}
    for check in results:
        if not check.passed:
            remedy = sentences("display/checks").remedy(check, SYNC_REMEDY, UNSTEADY_REMEDY)
            needed.setdefault(remedy, []).append(check)
    return needed


def calibration_page(profile: Profile) -> str:
    """A profile's own report."""
    return render("display/profile.html", profile=profile, figure=_luminance_figure(profile))


@plots.svg
def _timing_figure(pilot: TimingPilot, sensor_ms: Array | None) -> Figure:
    figure, (intervals, durations, delays) = plots.panels(3, height_in=2)
    table = pilot.table
    line = {"color": plots.GREY, "linestyle": "--", "linewidth": 1}
    if pilot.refresh.synced:
        intervals.plot(np.arange(len(pilot.intervals_ms)) + 1, pilot.intervals_ms, ".", color=plots.BLUE, markersize=2)
        intervals.axhline(pilot.period_ms, **line)  # type: ignore
        intervals.set_ylim(0, max(2.2 * pilot.period_ms, 1.05 * max(pilot.intervals_ms)))
        delays.axhline(2 * pilot.period_ms, **line)  # type: ignore
    else:
        intervals.text(0.5, 0.5, "No vertical sync", ha="center", transform=intervals.transAxes)
        intervals.set(xticks=[], yticks=[])
    intervals.set(title="(A) Between frames", xlabel="Frame", ylabel="Interval (ms)")
    durations.plot(table["flash"], table["duration_ms"], "o", color=plots.BLUE, markersize=3, label="Software")
    if sensor_ms is not None:
        durations.plot(np.arange(len(sensor_ms)) + 1, sensor_ms, "s", color=plots.ORANGE, markersize=3, label="Sensor")
        durations.legend(loc="lower left", ncols=2)
    durations.axhline(pilot.planned_ms, **line)  # type: ignore
    low, high = durations.get_ylim()
    durations.set(
        title="(B) Flash duration",
        xlabel="Flash",
        ylabel="ms",
        ylim=(min(low, pilot.planned_ms - 20), max(high, pilot.planned_ms + 20)),
    )
    delays.plot(table["flash"], table["delay_ms"], "o", color=plots.BLUE, markersize=3)
    delays.set(title="(C) From Enter to onset", xlabel="Flash", ylabel="ms", ylim=(0, 1.1 * delays.get_ylim()[1]))
    for panel in (durations, delays):
        panel.locator_params(axis="x", integer=True)
    return figure


@plots.svg
def _luminance_figure(profile: Profile) -> Figure:
    figure, (left, right) = plots.panels(2)
    luminance = profile.luminance
    curve = np.array(profile.luminance.curve)
    left.plot(GREYS, curve, color=plots.GREY, linewidth=1, label="Curve")
    series = {"Readings": luminance.readings, "Fresh patches": luminance.checks}
    for (label, readings), style in zip(series.items(), plots.styles(2), strict=True):
        if readings:
            grey, light = np.array([(reading.grey, reading.luminance) for reading in readings]).T
            left.plot(grey, light, linestyle="", label=label, **style)
            right.plot(grey, 100 * (light - np.interp(grey, GREYS, curve)) / np.ptp(curve), linestyle="", **style)
    left.set(
        title="(A) Luminance",
        xlabel="Grey level",
        ylabel="Share of white" if luminance.method == "eye" else "Luminance",
    )
    left.legend(loc="upper left")
    reach = max(3, *np.abs(right.get_ylim()))
    right.axhline(0, color=plots.LIGHT, zorder=0)
    right.set(title="(B) Reading minus curve", xlabel="Grey level", ylabel="% of the range", ylim=(-reach, reach))
    return figure

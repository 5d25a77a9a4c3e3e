"""The one-page reports of a timing pilot and of a calibration."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Drawing

from ...stimuli.basics import Array
from ...stimuli.display import GREYS
from ..formats.output import OutputFolder
from ..formats.profile import Profile
from ..rendering import plots, words
from ..rendering.document import Block, Figure, Part, Section, Table, render
from .checks import Check, TimingPilot, checks
from .sensor import Sensed

# SD of a stimulus's duration by light sensor, in ms: Bridges et al. 2020, doi:10.7717/peerj.9414.
_PUBLISHED = [("PsychoPy", "1.19", "2.42", "11.56"), ("Psychtoolbox", "0.15", "0.75", "0.12")]


def write_timing(pilot: TimingPilot, sensed: Sensed | None, out: OutputFolder) -> list[Check]:
    found, table = checks(pilot, sensed), pilot.table
    sensor_ms = sensed.durations_ms if sensed and not sensed.pulse_hz else None
    failed = [check for check in found if not check.passed]
    verdict = (
        f"Fail: {words.listed(check.name.lower() for check in failed)}."
        if failed
        else "Pass: every check is within its limit."
    )
    findings = [
        f"{words.count(len(table), 'flash', 'flashes')} of {pilot.flash_ms:g} ms on {pilot.display} "
        f"({pilot.screen.framebuffer_px[0]} x {pilot.screen.framebuffer_px[1]} pixels), {pilot.made:%Y-%m-%d %H:%M}.",
        "All times are the software's own. They cannot show what the monitor does afterwards; a light sensor can."
        if sensor_ms is None
        else "Physical durations come from the light sensor. The other times are the software's own.",
    ]
    remedies = {check.remedy: [other.name for other in failed if other.remedy == check.remedy] for check in failed}
    rows = [
        {"Check": c.name, "Result": "pass" if c.passed else "FAIL", "Found": c.found, "Limit": c.limit} for c in found
    ]
    figure = Figure(
        "timing", _timing_figure(pilot, sensor_ms), "Dashed lines mark the plan in A and B, and two refreshes in C."
    )
    blocks: list[Block] = [Table(rows), figure]
    if sensor_ms is not None and len(sensor_ms) > 1:
        headings: list[str] = ["Software", "Ubuntu", "Windows", "macOS"]
        published = [dict(zip(headings, row, strict=True)) for row in _PUBLISHED]
        caption = (
            f"SD of the physical duration: {sensor_ms.std(ddof=1):.2f} ms here. Bridges et al. (2020) found, in ms:"
        )
        blocks.append(Table(published, caption))
        out.table("sensor", pd.DataFrame({"flash": np.arange(len(sensor_ms)) + 1, "duration_ms": sensor_ms.round(3)}))
    methods = (
        f"Flashes went through the task's own code (valencelab {pilot.software['valencelab']}, PsychoPy "
        f"{pilot.software['psychopy']}, {pilot.software['system']}). Enter was "
        + (
            "pressed by hand."
            if pilot.by_hand
            else "pressed by the program at random moments, so the delay leaves out the keyboard."
        )
    )
    cautions = [f"{words.listed(names)}: {remedy}" for remedy, names in remedies.items()]
    part = Part("Timing", findings, cautions, details=[Section("Checks", blocks)], methods=methods)
    out.add("report.html", render(f"Timing pilot: {'FAIL' if failed else 'pass'}", [part], [verdict]))
    out.add("timing.json", pilot.model_dump_json(indent=1))
    out.add("figures/timing.svg", figure.svg)
    out.table("timing", table)
    out.save("timing")
    return found


def calibration_page(profile: Profile) -> str:
    luminance, refresh, display = profile.luminance, profile.refresh, profile.display
    unit = "" if luminance.method == "eye" else f" It runs from {luminance.curve[0]:.3g} to {luminance.curve[-1]:.3g}."
    checked = (
        f"Checked by {luminance.checked_by} on {len(luminance.checks)} fresh patches, the largest error was "
        f"{luminance.check_error:.1%} of the range."
        if luminance.check_error is not None
        else "It was not checked on fresh patches."
    )
    findings = [
        f"Screen {profile.screen.number} of {profile.computer} ({profile.screen.monitor}), calibrated on "
        f"{profile.made}.",
        f"{display.size_px[0]} x {display.size_px[1]} pixels on {profile.width_cm:.1f} x {profile.height_cm:.1f} cm. "
        f"From {profile.distance_cm:g} cm that is {display.px_per_deg:.1f} pixels a degree.",
        f"It refreshes at {refresh.hz:.2f} Hz." if refresh.synced else "It had no vertical sync.",
        f"Luminance: {luminance.detail}.{unit} {checked} The background is grey {display.background}.",
    ]
    unsteady = (
        "A real run with flashes is refused while the refresh is unsteady, as it was here. See: valencelab timing"
    )
    cautions = [] if refresh.steady else [unsteady]
    figure = Figure("luminance", _luminance_figure(profile), "The fitted curve, and how far each reading lies from it.")
    methods = (
        "Gamma is corrected in the stimulus's own pixels. Calibrate again after any change to the monitor's settings."
    )
    return render(
        f"Display profile {profile.name}",
        [Part("Display", findings, cautions, details=[Section("Luminance", [figure])], methods=methods)],
    )


@plots.svg
def _timing_figure(pilot: TimingPilot, sensor_ms: Array | None) -> Drawing:
    figure, (intervals, durations, delays) = plots.panels(3, height_in=2)
    table, line = pilot.table, {"color": plots.GREY, "linestyle": "--", "linewidth": 1}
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
def _luminance_figure(profile: Profile) -> Drawing:
    figure, (left, right) = plots.panels(2)
    luminance, curve = profile.luminance, np.array(profile.luminance.curve)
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

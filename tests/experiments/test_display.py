import gc
import time

import numpy as np
import pandas as pd
import pytest
from command import valencelab
from fakes import FakeLab, calibrated, facts, quit_at, rows, short_study, sit
from pages import Page

from valencelab.analysis import UserError, fit
from valencelab.analysis.display.report import write_timing
from valencelab.analysis.store.output import OutputFolder
from valencelab.experiments.calibration.timing import pilot_timing
from valencelab.experiments.devices.clock import SteadyClock
from valencelab.experiments.devices.monitors import gamma_points
from valencelab.experiments.study import recording
from valencelab.stimuli.scenes.elements import Corner, Pixels
from valencelab.stimuli.study import Study

RUN = "p1_judgement_visit1"


@pytest.mark.parametrize(("hz", "frames"), [(59.94, 15), (60, 15), (75, 19), (85, 21), (120, 30), (144, 36), (165, 41)])
def test_a_flash_lasts_the_nearest_whole_number_of_frames(tmp_path, hz, frames):
    calibrated(hz=hz)
    folder, rng = short_study(tmp_path), np.random.default_rng(1)
    record, screen = sit(folder, "judgement", lab=FakeLab(folder.settings(), hz=hz, late=lambda: rng.uniform(0, 0.001)))
    assert record.sittings[0].refresh.hz == pytest.approx(hz, rel=0.005)
    assert screen.flash_lengths() == [frames] * 17
    assert {(row["frames"], row["timing_flag"], row["timed_by"]) for row in rows(folder, RUN)} == {
        (str(frames), "ok", "frames")
    }


@pytest.mark.parametrize(("hz", "frames"), [(30, 8), (50, 13), (70, 18), (90, 23), (170, 43)])
def test_a_flash_has_one_length_where_250_ms_lies_between_two_counts(tmp_path, hz, frames):
    calibrated(hz=hz * 0.999)
    folder = short_study(tmp_path / "study", tasks=["judgement"])
    pause = quit_at("stakes", session="3", trial=3)
    _, first = sit(folder, "judgement", lab=FakeLab(folder.settings(), pause, hz=hz * 0.992))
    _, second = sit(folder, "judgement", lab=FakeLab(folder.settings(), hz=hz * 1.008), resume=True)
    assert first.flash_lengths() + second.flash_lengths() == [frames] * 17


def test_a_run_keeps_the_count_that_it_began_with_and_the_manuscript_states_it(tmp_path, monkeypatch):
    calibrated(hz=30)
    folder = short_study(tmp_path / "study", tasks=["judgement"])
    with monkeypatch.context() as earlier:
        earlier.setattr("valencelab.analysis.formats.profile.Refresh.frames", lambda *_: 7)
        for name in ("p1", "p2"):
            sit(folder, "judgement", name, lab=FakeLab(folder.settings(), quit_at("stakes", session="1"), hz=30))
    for name in ("p1", "p2"):
        _, screen = sit(folder, "judgement", name, lab=FakeLab(folder.settings(), hz=30), resume=True)
        assert set(screen.flash_lengths()) == {7}
    assert valencelab("fit", folder.root, "--out", tmp_path / "out").returncode == 0
    Page(tmp_path / "out" / "manuscript.html").says("at 30 Hz (which gives # ms)", 7000 / 30)


@pytest.mark.parametrize(("hz", "length", "exact"), [(30, "266.7", True), (75, "253.3", True), (59.94, "250.3", False)])
def test_the_timing_pilot_states_the_length_that_the_display_gives(tmp_path, monkeypatch, hz, length, exact):
    calibrated(hz=hz)
    monkeypatch.setattr("valencelab.experiments.devices.lab.Lab", lambda: FakeLab(hz=hz))
    valencelab("timing", "--out", tmp_path, "--flashes", 5)
    text = Page(tmp_path / "report.html").text
    assert f"5 flashes of {length} ms" in text and ("any of 60, 100, 120, 144 and 240 Hz" in text) == exact


@pytest.mark.parametrize("every", [5, 7, 13])
def test_the_data_count_dropped_frames_as_a_camera_would(tmp_path, every):
    folder = short_study(tmp_path, judgement={"session3_trials": 40})
    _, screen = sit(folder, "judgement", pilot=True, lab=FakeLab(folder.settings(), drop_every=every))
    saved, filmed = rows(folder, f"{RUN}_pilot"), screen.flash_lengths()
    assert [int(row["frames"]) for row in saved] == filmed
    assert [row["timing_flag"] == "long" for row in saved] == [length > 15 for length in filmed]
    assert max(filmed) == 16


def test_the_flash_has_nothing_beside_it_and_nothing_going_on_behind_it(tmp_path, monkeypatch):
    calibrated()
    folder, lab = short_study(tmp_path, judgement={"sensor_patch": True}), None
    collecting, writes, save = [], [], recording.Recording.save
    lab = FakeLab(folder.settings(), late=lambda: collecting.append(gc.isenabled()) or 0)
    monkeypatch.setattr(
        recording.Recording, "save", lambda self: (writes.append(lab.screen.film[-1][1].kind), save(self))
    )
    sit(folder, "judgement", lab=lab)
    for (_, scene), enabled in zip(lab.screen.film, collecting, strict=True):
        lit = [element for element in scene.elements if isinstance(element, Corner)][-1].lit
        assert lit == (scene.kind == "gabor")
        if lit:
            assert not enabled and {type(element) for element in scene.elements} == {Pixels, Corner}
    assert writes and "gabor" not in writes and gc.isenabled()


@pytest.mark.parametrize(
    ("profile", "screen", "message"),
    [
        (None, {}, "no display profile"),
        ({"computer": "another"}, {}, "no display profile"),
        ({}, {"screen_facts": facts((1024, 768))}, "resolution and scaling"),
        ({}, {"screen_facts": facts(scale=2)}, "resolution and scaling"),
        ({}, {"screen_facts": facts(monitor="Other 24")}, "The monitor is 'Other 24'"),
        ({"screen_facts": facts(gamma=1)}, {"screen_facts": facts(gamma=2 / 2.2)}, "gamma table has changed"),
        ({}, {"hz": None}, "no vertical sync"),
        ({}, {"drop_every": 8}, "unsteady"),
        ({}, {"hz": 144}, "runs at 144 Hz"),
        ({"width_cm": 18.0}, {}, "does not fit"),
    ],
)
def test_a_refused_run_leaves_nothing_behind_and_a_pilot_still_runs(tmp_path, profile, screen, message):
    if profile is not None:
        calibrated(**profile)
    folder = short_study(tmp_path)
    with pytest.raises(UserError, match=message):
        sit(folder, "judgement", lab=FakeLab(folder.settings(), **screen))
    assert [path.name for path in tmp_path.iterdir()] == ["study.toml"]
    for task, pilot in (("judgement", True), ("belief", False)):
        assert sit(folder, task, pilot=pilot, lab=FakeLab(folder.settings(), **screen))[0].status == "complete"


@pytest.mark.parametrize(("then", "now"), [(None, 0.8), (1, None), (1, 1.005)])
def test_a_gamma_table_that_is_the_same_or_cannot_be_read_stops_nobody(tmp_path, then, now):
    calibrated(screen_facts=facts(gamma=then))
    folder = short_study(tmp_path)
    lab = FakeLab(folder.settings(), screen_facts=facts(gamma=now))
    assert sit(folder, "judgement", lab=lab)[0].status == "complete"


def test_windows_gamma_table_is_read_through_psychopys_swapped_bytes():
    table = np.tile(np.round(65535 * np.linspace(0, 1, 256) ** 2).astype(np.uint16), (3, 1))
    assert gamma_points(table.byteswap() / 255, "win32") == pytest.approx(
        [(n / 8) ** 2 for n in range(1, 9)] * 3, abs=0.006
    )


def test_a_step_of_the_wall_clock_does_not_reach_the_times_on_linux(monkeypatch):
    clock = SteadyClock()
    wall = time.time
    monkeypatch.setattr("sys.platform", "linux")
    assert clock.steady(5) == 5
    monkeypatch.setattr("time.time", lambda: wall() - 3600)
    assert clock.steady(6 - 3600) == pytest.approx(6, abs=0.05)


def test_a_planned_stop_moves_to_another_computer_and_is_no_interruption(tmp_path):
    folder = short_study(tmp_path / "study", judgement={"stop_after": ["practice"]})
    calibrated("hall")
    calibrated("booth", hz=120, width_cm=50.0)
    first, screen = sit(folder, "judgement", lab=FakeLab(folder.settings(), quit_at("fetch"), "hall"))
    assert "fetch the experimenter" in screen.texts() and first.sittings[0].confirmed == []
    record, screen = sit(folder, "judgement", resume=True, lab=FakeLab(folder.settings(), hz=120))
    assert (record.status, record.interruptions) == ("complete", 0) and "fetch the experimenter" not in screen.texts()
    assert [check.split()[-1] for check in record.sittings[1].confirmed] == [
        "off?",
        "computer?",
        "level?",
        "screen?",
        "screen?",
    ]
    assert record.sittings[1].profile.luminance.method == "photometer"
    shown = {(row["session"] == "practice", row["display"], row["frames"]) for row in rows(folder, RUN)}
    assert shown == {(True, "hall/main", "15"), (False, "booth/main", "30")}
    page = fit(folder.root, tmp_path / "out").report.read_text(encoding="utf-8")
    assert "Interrupted" not in page and "They lasted 250.0 ms" in page


@pytest.mark.parametrize(
    ("screen", "failed"),
    [({}, set()), ({"drop_every": 7}, {"dropped", "duration"}), ({"hz": None}, {"sync"})],
)
def test_the_timing_pilot_passes_only_on_a_steady_screen(tmp_path, screen, failed):
    lab = FakeLab(**screen)
    result = write_timing(pilot_timing(lab, Study(seed=1), 30, pilot=True), None, OutputFolder(tmp_path, "timing"))
    assert {check.kind for check in result.checks if not check.passed} - {"delay"} == failed
    table, page = pd.read_csv(tmp_path / "timing.csv"), (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len(table) == 30 and "software's own" in page and ("Pass: every" in page) == (not failed)
    if lab.screen.hz:
        assert table["frames"].tolist() == lab.screen.flash_lengths()
    if not failed:
        assert table["delay_ms"].max() < 2 * 1000 / 60


def test_timing_without_a_profile_is_refused_with_a_remedy_that_needs_no_participant(tmp_path, monkeypatch):
    monkeypatch.setattr("valencelab.experiments.devices.lab.Lab", FakeLab)
    command = "timing", "--out", tmp_path / "timing", "--flashes", 5
    refused = valencelab(*command)
    assert refused.returncode == 2 and "--pilot" in refused.stderr and " ID " not in refused.stderr
    assert valencelab(*command, "--pilot").returncode == 0


def test_a_real_run_needs_the_latest_timing_pilot_not_to_have_failed(tmp_path, monkeypatch):
    calibrated()
    folder = short_study(tmp_path / "study")

    def pilot(**screen):
        monkeypatch.setattr("valencelab.experiments.devices.lab.Lab", lambda: FakeLab(**screen))
        return valencelab("timing", "--out", tmp_path / "timing", "--flashes", 30).returncode

    assert pilot(drop_every=7) == 1
    with pytest.raises(UserError, match="latest timing pilot on 'main' failed"):
        sit(folder, "judgement")
    assert pilot() == 0 and sit(folder, "judgement")[0].status == "complete"

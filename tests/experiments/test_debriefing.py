import pytest
from command import valencelab
from fakes import FakeLab, calibrated, quit_at, short_study, sit

from valencelab.analysis import UserError
from valencelab.analysis.store.records import owed_debriefings
from valencelab.analysis.store.snapshot import Snapshot
from valencelab.experiments.sitting.closing import debrief_apart
from valencelab.experiments.tasks import SCRIPTS
from valencelab.stimuli.study import Study

BELIEF, JUDGEMENT, FUNNEL = "not real statistics", "About the task with the stripes", "four short questions"


def told(screen):
    return [text for text in (FUNNEL, BELIEF, JUDGEMENT) if text in screen.texts()]


def test_a_pause_gives_no_debriefing_and_an_end_does(tmp_path):
    folder = short_study(tmp_path)
    _, screen = sit(folder, "belief", react=quit_at("ebr", trial=2))
    assert told(screen) == [] and "p1 is owed a debriefing: belief" in valencelab("status", "--study", tmp_path).stdout
    record, screen = sit(folder, "belief", resume=True, react=quit_at("ebr", ["e", "x"], trial=3))
    assert told(screen) == [BELIEF] and record.status == "ended" and not owed_debriefings(Snapshot(folder).sound_runs())
    with pytest.raises(UserError, match="ended for good"):
        sit(folder, "belief", resume=True)


def test_the_debriefing_waits_for_the_last_visit(tmp_path):
    folder = short_study(tmp_path, visits=2)
    assert [told(sit(folder, "belief", visit=visit)[1]) for visit in (1, 2)] == [[], [FUNNEL, BELIEF]]
    assert not owed_debriefings(Snapshot(folder).sound_runs())


def test_by_default_the_debriefing_waits_for_the_last_task(tmp_path):
    calibrated()
    folder = short_study(tmp_path, debriefing=Study(seed=1).debriefing)
    assert [told(sit(folder, task)[1]) for task in ("belief", "judgement")] == [[], [FUNNEL, BELIEF, JUDGEMENT]]


def test_a_pilot_is_always_debriefed(tmp_path):
    assert BELIEF in told(sit(short_study(tmp_path, visits=2), "belief", pilot=True)[1])


def test_an_owed_debriefing_can_be_given_later(tmp_path):
    folder = short_study(tmp_path)
    sit(folder, "belief", react=quit_at("e2", trial=2))
    lab = FakeLab(folder.settings())
    with pytest.raises(UserError, match="unfinished run"):
        debrief_apart(folder, "p1", SCRIPTS, lab, end=False)
    assert debrief_apart(folder, "p1", SCRIPTS, lab, end=True) == ["belief"] and told(lab.screen) == [BELIEF]
    assert [run.status for run in Snapshot(folder).sound_runs()] == ["ended"] and not owed_debriefings(
        Snapshot(folder).sound_runs()
    )


def test_a_run_is_ended_before_its_debriefing_can_be_glimpsed(tmp_path):
    folder = short_study(tmp_path)
    sit(folder, "belief", react=quit_at("e2", trial=2))
    assert debrief_apart(folder, "p1", SCRIPTS, FakeLab(folder.settings(), quit_at("page")), end=True) == []
    assert [run.status for run in Snapshot(folder).sound_runs()] == ["ended"] and owed_debriefings(
        Snapshot(folder).sound_runs()
    ) == ["belief"]


def test_ending_one_task_does_not_give_away_another_that_is_on_pause(tmp_path):
    calibrated()
    folder = short_study(tmp_path)
    sit(folder, "belief", react=quit_at("ebr", trial=2))
    record, screen = sit(folder, "judgement", react=quit_at("stakes", ["e", "x"], trial=2))
    assert told(screen) == [JUDGEMENT] and record.payment.total == 700
    assert told(sit(folder, "belief", resume=True)[1]) == [FUNNEL, BELIEF]


def test_ending_with_a_full_disk_still_gives_the_debriefing(tmp_path):
    folder, end = short_study(tmp_path), quit_at("cannot save", ["e", "x"])

    def react(scene, screen):
        if scene.kind == "e2":
            (folder.data / ".p1_belief_visit1.json.tmp").mkdir(exist_ok=True)
        return end(scene, screen)

    lab = FakeLab(folder.settings(), react)
    with pytest.raises(UserError, match="could not be saved"):
        sit(folder, "belief", lab=lab)
    assert told(lab.screen) == [BELIEF]


def test_an_end_before_the_first_trial_is_a_pause_and_one_after_the_last_is_complete(tmp_path):
    folder = short_study(tmp_path)
    assert sit(folder, "belief", react=quit_at("page", ["e", "x"]))[0].status == "started"
    record, screen = sit(folder, "belief", resume=True, react=quit_at("options", ["e", "x"]))
    assert record.status == "complete" and BELIEF in told(screen)


def test_suspicion_reaches_the_report_as_a_flag(tmp_path):
    def last_of_the_funnel(scene, screen):
        return [*["down"] * 9, "return"] if scene.kind == "options" and BELIEF not in screen.texts() else None

    folder = short_study(tmp_path / "study")
    sit(folder, "belief", react=last_of_the_funnel)
    assert "suspected the rates" in valencelab("fit", folder.root, "--out", tmp_path / "out").stdout


def test_no_screen_shows_results_or_the_group(tmp_path):
    calibrated()
    folder = short_study(tmp_path, groups=["gloomyroom", "brightroom"])
    shown = "".join(sit(folder, task)[1].texts() for task in ("belief", "judgement"))
    assert "finished" in shown and not any(word in shown for word in ("gloomyroom", "brightroom", "alpha", "net_bias"))


def test_hammering_enter_does_not_skip_the_debriefing(tmp_path):
    def hammer(scene, screen):
        if scene.kind == "reading":
            screen.time += 0.4
            return ["return"]
        return None

    _, screen = sit(short_study(tmp_path), "belief", react=hammer)
    frames = [refresh for refresh, scene in screen.film if BELIEF in str(scene.elements[:1])]
    assert (frames[-1] - frames[0]) / 60 > 10


def test_a_debriefing_that_was_not_understood_stays_owed_and_can_be_shown_again_or_printed(tmp_path):
    def wrong(scene, screen):
        if scene.kind == "options" and BELIEF in screen.texts():
            return [*["down"] * (1 + (scene.facts["right"] + 1) % 3), "return"]
        return None

    folder = short_study(tmp_path / "study")
    record, screen = sit(folder, "belief", react=wrong)
    assert [attempt.passed for attempt in record.attempts] == [False] * 3 and "fetch the experimenter" in screen.texts()
    assert owed_debriefings(Snapshot(folder).sound_runs()) == ["belief"]
    for _ in range(2):
        lab = FakeLab(folder.settings())
        assert debrief_apart(folder, "p1", SCRIPTS, lab, end=False) == ["belief"] and told(lab.screen) == [BELIEF]
        assert not owed_debriefings(Snapshot(folder).sound_runs())
    assert valencelab("debrief", "p1", "--study", folder.root, "--print", tmp_path / "page.html").returncode == 0
    assert BELIEF in (tmp_path / "page.html").read_text(encoding="utf-8")

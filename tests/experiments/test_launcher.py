import json

from fakes import calibrated, quit_at, short_study, sit

from valencelab.analysis.store.snapshot import person_in
from valencelab.analysis.study.status import overview
from valencelab.experiments.launcher import day
from valencelab.experiments.study import enrolment


def test_the_launcher_takes_a_person_through_a_crash_to_their_report(desk, tmp_path):
    design = {"trials": 3, "practice_trials": 0, "funnel": False}
    folder = short_study(tmp_path / "optimism study", groups=["sunny", "dreary"], belief=design, debriefing="study")
    seen = json.loads(desk.python("drive_launcher.py", folder.root))

    assert "Not calibrated" in seen["opened"] and seen["opened"].endswith("[Enrol]")
    assert person_in(folder, "p002").group in seen["enrolled"] and "came early" in seen["enrolled"]
    assert "could not be started" in seen["not started"]
    assert "stopped unexpectedly" in seen["crashed"] and seen["crashed"].endswith("[Resume Life events]")
    assert "is done" not in seen["finished"] and seen["finished"].endswith("[Start Stripes]")
    assert "no display profile" in seen["refused"] and seen["opened by itself"] == []
    assert seen["browser"] == [(folder.reports / "p002_belief_visit1" / "report.html").as_uri()]
    assert seen["excluded"].endswith("[Show the debriefing]")
    assert "p002 is withdrawn" in seen["withdrawn"] and not folder.files("p002")
    for moment in ("crashed", "finished", "refused"):
        assert not any(word in seen[moment].lower() for word in ("sunny", "dreary", "optimism", "belief", "valence"))


def test_the_next_step_leads_through_a_whole_day(tmp_path):
    calibrated()
    folder, steps = short_study(tmp_path, judgement={"stop_after": ["practice"]}, debriefing="study"), []
    for act in (
        lambda: enrolment.enrol(folder, "p1"),
        lambda: sit(folder, "belief"),
        lambda: sit(folder, "judgement", react=quit_at("fetch")),
        lambda: sit(folder, "judgement", resume=True),
        lambda: enrolment.note_payment(folder, "p1"),
    ):
        act()
        found = overview(folder)
        step = day.next_step(found, found.statuses[0])
        steps.append(step and step.button.partition(" £")[0])
    assert steps == ["Start Life events", "Start Stripes", "Go on with Stripes in this room", "Pay", None]

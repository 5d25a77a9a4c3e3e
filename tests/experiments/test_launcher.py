import json

from fakes import short_study


def test_the_launcher_takes_a_person_through_a_crash_to_their_report(desk, tmp_path):
    design = {"trials": 5, "practice_trials": 0, "funnel": False}
    folder = short_study(tmp_path / "optimism study", groups=["sunny", "dreary"], belief=design)
    seen = json.loads(desk.python("drive_launcher.py", folder.root))

    person, report = folder.person("p002"), folder.reports / "p002_belief_visit1" / "report.html"
    assert "p001 exists already" in seen["taken"] and "| p002 |" in seen["taken"]
    assert f"p002: group {person.group}" in seen["enrolled"] and (person.details.age, person.details.notes) == (
        23,
        ["came early"],
    )
    assert "stopped unexpectedly" in seen["crashed"] and "partial" in seen["crashed"]
    assert "complete" in seen["finished"] and seen["opened by itself"] == []
    assert seen["opened"] == [report.as_uri()] and "Learning rate" in report.read_text(encoding="utf-8")
    for moment in ("refused", "running", "crashed", "finished"):
        assert not any(
            word in seen[moment].lower() for word in ("sunny", "dreary", "optimism", "belief", "alpha", "valence")
        )

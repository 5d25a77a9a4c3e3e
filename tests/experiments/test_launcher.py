import json
import re

from valencelab.analysis.lab.export import payments
from valencelab.analysis.store.folder import StudyFolder
from valencelab.analysis.store.snapshot import person_in


def test_the_launcher_leads_through_a_day_with_a_crash_a_change_of_rooms_a_quitter_and_payment(desk, tmp_path):
    seen = json.loads(desk.python("drive_launcher.py", tmp_path))
    folder = StudyFolder(tmp_path / "optimism study")

    def button(moment):
        return seen[moment].rpartition("[")[2][:-1].rpartition(": ")[2]

    assert "Say whether people are randomised" in seen["new study"] and "sunny, dreary" in seen["new study"]
    assert seen["belief only tabs"] == ["Study", "Life events", "Planned analysis", "Data quality", "Keys", "Markers"]
    assert (
        "Number of trials in session 3 = '8,5': should be a whole" in seen["mistake"]
        and "Stripes" in seen["mistake tabs"]
    )
    assert not [text for text in seen["labels"] if re.search(r"[_.]|belief|judgement", text.lower())]
    assert seen["size of the settings"][0] < 1366 and seen["size of the settings"][1] < 690
    assert "nobody changes rooms" in seen["advice"]
    study = folder.settings()
    assert (study.belief.trials, study.judgement.session3_trials, study.judgement.stop_after) == (3, 8, ("practice",))
    assert (study.belief.interval_s, study.judgement.practice_levels) == ((0.05, 0.5), (-1, 1, -0.25, 0.5))
    assert "# my own comment" in folder.settings_file.read_text("utf-8")
    assert "1 problem" in seen["broken"] and button("broken") == "Enrol", "the study stays open"

    assert "Not calibrated" in seen["opened"] and "p001" in seen["opened"]
    assert "The age must be a whole number" in seen["enrol"]
    person = person_in(folder, "p002")
    assert person.group in seen["enrolled"] and "came early" in seen["enrolled"] and "success: " in seen["enrolled"]
    assert "error: " in seen["not started"] and "could not be started" in seen["not started"]
    assert "Stripes comes later in this visit" in seen["warning"] and "Not calibrated" in seen["warning"]
    assert "is starting for p002" in seen["starting"] and "cannot be closed yet" in seen["not closed"]
    assert seen["finished"].endswith("[p002: Start Stripes]") and "| optimism study |" in seen["finished"]
    assert re.search("usable|doubtful", seen["done for staff"]) and not re.search("usable|doubtful", seen["done"])
    assert button("left early") == "Show the debriefing" and "| p003 | Debriefing |" in seen["left early"]
    assert not [
        text
        for text in [*seen.values(), *seen["explanations"]]
        if isinstance(text, str) and re.search(r" --\w|`\w", text)
    ]
    assert "of 3 trials, about" in seen["running here"]
    assert "stopped unexpectedly" in seen["crashed"] and "no display profile" in seen["refused"]
    assert "Stripes at booth-2: 26 of 33 trials, about 1 min left" in seen["far"]
    assert "p002 at booth-2 has finished the task." in seen["call"]
    assert "to “I feel unsafe.”" in seen["alert read"] and "unsafe" not in seen["alert"]
    moments = ["crashed", "finished", "change rooms", "alert", "talk", "details", "pay", "done", "quitter pay"]
    assert [button(moment) for moment in moments] == [
        "Resume Life events",
        "Start Stripes",
        "Take them to the other room",
        "Read the message",
        "Have the closing conversation",
        "Record age and sex",
        f"Pay {study.payment.money(person.handed_over)}",
        "Nothing is left to do",
        "Pay £5.00",
    ]
    assert (person.details.age, person.details.sex) == (23, "female")
    assert "0 of the planned 4" in seen["far"] and "1 of the planned 4" in seen["done"]
    assert seen["timing"][:4] == ["timing", "--study", str(folder.root), "--listen"]
    assert not seen["changed by scrolling"]
    assert max(seen["heights of the button"]) - min(seen["heights of the button"]) < 15, "it stays under the pointer"
    assert payments(folder.root)["paid"].tolist() == [500, person.handed_over, 700]
    assert seen["payments"][-8:-4] == ["p003", "£7.00", "£7.00", "£0.00"]
    assert seen["payments"][-2] == f"£{(1200 + person.handed_over) / 100:.2f}"
    assert seen["opened by itself"] == []
    assert seen["browser"] == [(folder.reports / "p002_belief_visit1" / "report.html").as_uri()]
    assert "Excluded" in seen["excluded"] and "Excluded" not in seen["back in"] and not study.excluded
    assert "p001 is withdrawn" in seen["withdrawn"] and not folder.files("p001") and folder.files("p002")
    for moment in ("crashed", "finished", "refused", "far", "call"):
        assert not any(word in seen[moment].lower() for word in ("sunny", "dreary", "belief", "valence"))

"""How events are dealt to people's visits and conditions, and what can be claimed where they are not."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from command import valencelab
from fakes import belief_study, sit
from pages import Page
from studies import read

from valencelab.analysis import UserError, fit, simulate
from valencelab.analysis.store.folder import StudyFolder
from valencelab.experiments.study import enrolment
from valencelab.experiments.study.admission import Request, new_record


def test_events_are_dealt_afresh_for_each_person_to_visits_and_conditions_in_equal_shares_of_each_kind(tmp_path):
    folder = belief_study(tmp_path, visits=2, conditions=["a", "b"], events=["mixed", "mixed2"], trials=80)
    trials = simulate("belief", 200, study=folder.root).query("session == 'main'")
    assert not trials.duplicated(["participant", "event"]).any()
    assert set(trials.groupby(["participant", "visit", "condition", "valence"]).size()) == {20}
    shares = pd.crosstab(trials["event"], [trials["visit"], trials["condition"]]) / 200
    assert shares.shape == (160, 4) and shares.min().min() > 0.12 and shares.max().max() < 0.38
    follows = trials["condition"] == trials["condition"].shift()
    assert follows.mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(("visits", "trials"), [(1, 30), (2, 40)])
def test_a_session_with_fewer_trials_than_events_keeps_the_share_of_each_kind(tmp_path, visits, trials):
    folder = belief_study(tmp_path, visits=visits, events=["mixed", "mixed2"][:visits], trials=trials)
    shown = simulate("belief", 40, study=folder.root).query("session == 'main'")
    assert set(shown.groupby(["participant", "visit", "valence"]).size()) == {trials // 2}
    assert shown["event"].nunique() == 80 * visits


def own_lists(root, order=1):
    for visit in (1, 2):
        events = "".join(f"Thing {visit}.{n},main\n" for n in range(20)[::order])
        (root / f"v{visit}.csv").write_text(f"event,session\nOne,practice\nTwo,practice\n{events}")


def test_rewording_an_event_between_two_visits_repeats_at_most_one(tmp_path):
    folder = belief_study(tmp_path, visits=2, events=["v1.csv", "v2.csv"], trials=20)
    own_lists(tmp_path)
    before = simulate("belief", 50, study=tmp_path).query("session == 'main' and visit == 1")
    (tmp_path / "v1.csv").write_text((tmp_path / "v1.csv").read_text().replace("Thing 1.7", "Think 1.7"))
    after = simulate("belief", 50, study=folder.root).query("session == 'main' and visit == 2")
    assert before.merge(after, on=["participant", "event"]).groupby("participant").size().max() == 1


def test_sorting_the_lists_between_two_visits_repeats_no_event(tmp_path):
    folder = belief_study(tmp_path, visits=2, events=["v1.csv", "v2.csv"], trials=20)
    for visit, order in ((1, 1), (2, -1)):
        own_lists(tmp_path, order)
        sit(folder, "belief", visit=visit)
    runs = (read(folder.data / f"p1_belief_visit{visit}.csv") for visit in (1, 2))
    first, second = (set(trials.query("session == 'main'")["event"]) for trials in runs)
    assert len(first | second) == 40 and {event[6] for event in first} == {"1", "2"}


@pytest.mark.parametrize(
    ("dealt", "trials", "contrast", "claimed"),
    [
        (True, 48, "visit", True),
        (False, 48, "visit", False),
        (False, 80, "visit", False),
        (False, 80, "group:visit", True),
    ],
)
def test_a_change_is_not_claimed_where_each_visit_had_its_own_list(tmp_path, dealt, trials, contrast, claimed):
    folder = belief_study(tmp_path / "study", visits=2, deal_visits=dealt, trials=trials)
    enrolment.change_settings(folder, {"groups": ["a", "b"], "primary.contrast": contrast})
    simulate("belief", 24, study=folder.root, effect=0.4).to_csv(tmp_path / "trials.csv", index=False)
    primary = fit(tmp_path / "trials.csv", tmp_path / "out", study=folder.root).tables["belief_primary"].iloc[0]
    assert primary["p"] < 0.001 and primary["claimed"] == claimed
    assert ("each visit had its own list" in Page(tmp_path / "out" / "report.html").text) != dealt


def test_a_study_that_began_with_a_list_for_each_visit_keeps_them(tmp_path):
    shutil.copytree(Path(__file__).with_name("format3") / "study", tmp_path, dirs_exist_ok=True)
    folder = StudyFolder(tmp_path)
    enrolment.change_settings(folder, {"visits": 2})
    stored = json.loads((folder.data / "p1_belief_visit1.json").read_text("utf-8"))["materials"]["events"]
    first = new_record(Request("belief", folder, "p9")).materials.events
    second = new_record(Request("belief", folder, "p1", visit=2)).materials.events
    assert [event.text for event in first] == [event["text"] for event in stored]
    assert not set(first) & set(second)


def test_power_says_why_a_change_between_two_lists_cannot_be_claimed(tmp_path):
    folder = belief_study(tmp_path / "study", visits=2, deal_visits=False, trials=40)
    options = ["--contrast", "visit", "--people", 12, "--trials", 40, "--studies", 2, "--workers", 1]
    said = valencelab("power", "belief", "--study", folder.root, "--out", tmp_path / "out", *options).stdout
    assert "however many people take part: each visit had its own list" in " ".join(said.split())


def test_a_new_study_of_change_whose_events_cannot_be_dealt_is_refused(tmp_path):
    folder = belief_study(tmp_path, visits=2, events=["adverse", "positive"], primary={"contrast": "visit"})
    with pytest.raises(UserError, match="could not be told from a difference between their lists"):
        sit(folder, "belief")

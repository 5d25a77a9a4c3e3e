"""A study from enrolment to archive."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from command import valencelab
from fakes import FakeLab, calibrated, quit_at, rows, short_study, sit

from valencelab.analysis import UserError, fit
from valencelab.analysis.store.records import Details
from valencelab.analysis.store.snapshot import Snapshot, person_in, runs_of
from valencelab.experiments.study import enrolment

GROUPS = ["pleasant", "unpleasant"]
ENROL = """
import sys
from pathlib import Path
from valencelab.analysis.store.folder import StudyFolder
from valencelab.experiments.study.enrolment import enrol
print("ready", flush=True)
input()
print(*(enrol(StudyFolder(Path(sys.argv[1]))).participant for _ in range(int(sys.argv[2]))))
"""


def everything_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix not in (".pdf", ".docx"))
    return "\n".join(f"{path.name}\n{path.read_text(encoding='utf-8')}" for path in files)


def test_every_cell_ends_with_as_many_people_whatever_happens(tmp_path, size):
    each = size(3, 12)
    calibrated()
    design = {"practice_trials": 0, "session2_trials": 0, "session3_trials": 12, "flash_ms": 34.0}
    folder = short_study(
        tmp_path / "Étude 1", groups=GROUPS, tasks=["judgement"], judgement=design, mood={"affect_grid": True}
    )
    study, pipes = ("--study", folder.root), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    computers = [subprocess.Popen([sys.executable, "-c", ENROL, folder.root, str(2 * each)], **pipes) for _ in range(2)]
    for computer in computers:
        computer.stdout.readline()
    for computer in computers:
        print(file=computer.stdin, flush=True)
    people = sorted(name for computer in computers for name in computer.communicate()[0].split())
    assert people == [f"p{number:03}" for number in range(1, 4 * each + 1)]

    def run(name):
        assert sit(folder, "judgement", name, lab=FakeLab(folder.settings(), seed=name))[0].status == "complete"

    for name in people:
        if name in ("p003", "p004", "p010"):
            assert valencelab("no-show", name, *study).returncode == 0
        else:
            run(name)
    for out in ("results", "archive"):
        assert (
            valencelab(
                *(["fit", folder.root] if out == "results" else ["export", *study]), "--out", tmp_path / out
            ).returncode
            == 0
        )
    paid = runs_of(folder, "p007")[0].payment.total
    enrolment.add_details(folder, "p007", Details(age=77, notes=["left in tears"]))
    assert valencelab("withdraw", "p007", *study, typed="n\n").returncode == 2 and folder.files("p007")
    for name in ("p007", "p011"):
        said = valencelab("withdraw", name, *study, typed="y\n").stdout
        assert (str(tmp_path / "results") in said) == (str(tmp_path / "archive") in said) == (name == "p007")
    for _ in range(4 + 4 + 5):  # the block that was next, and the one that took the five places back
        run(enrolment.enrol(folder).participant)
    each += 2

    assert list(Counter((run.group, run.win_side) for run in Snapshot(folder).sound_runs()).values()) == [each] * 4
    assert valencelab("status", *study).stdout.count(f" {each} {each}") == 4
    kept = json.loads(folder.person_file("p007").read_text())
    assert kept["paid"] == paid and kept["details"] == {"age": None, "sex": None, "handedness": None, "notes": []}
    assert "p007" not in everything_in(folder.data)

    fitted = valencelab("fit", folder.root, "--out", tmp_path / "results")
    assert "pleasant − unpleasant" in fitted.stdout and (tmp_path / "results" / "mood_anova.csv").is_file()
    assert valencelab("export", *study, "--out", tmp_path / "archive", "--bids").returncode == 0
    assert valencelab("payments", *study, "--out", tmp_path / "accounts").returncode == 0
    payments = pd.read_csv(tmp_path / "accounts" / "payments.csv", index_col="participant")
    assert len(payments) == 4 * each + 2 and payments.loc["p007", "total"] == paid
    for out in ("results", "archive"):
        assert not any(name in everything_in(tmp_path / out) for name in ("p007", "p011"))


@pytest.mark.parametrize(
    "name", ["../p2", "a/b", "a\\b", "", ".", "-x", "p 1", "p1\n", "Zoë", "CON", "x" * 33, "=1+1", "P1"]
)
def test_an_id_that_clashes_or_could_escape_is_refused(tmp_path, name):
    folder = short_study(tmp_path)
    enrolment.enrol(folder, "p1")
    for attempt in (lambda: sit(folder, "belief", name), lambda: enrolment.enrol(folder, name)):
        with pytest.raises(UserError, match=r"cannot be an ID|exists already, as p1"):
            attempt()
    assert list(Snapshot(folder).people) == ["p1"] and not folder.data.exists()


def test_a_place_survives_visits_and_a_pilot_takes_none(tmp_path):
    folder = short_study(tmp_path, groups=GROUPS, visits=2)
    sit(folder, "belief", "try", pilot=True)
    assert not Snapshot(folder).people
    person = enrolment.enrol(folder)
    assert {(run.group, run.win_side) for run in (sit(folder, "belief", "p001", visit=v)[0] for v in (1, 2))} == {
        person.cell[:2]
    }
    with pytest.raises(UserError, match="exists already"):
        sit(folder, "judgement", "p001", new=True)


def test_visits_keep_their_order(tmp_path):
    folder = short_study(tmp_path, visits=2)
    with pytest.raises(UserError, match="no earlier visit"):
        sit(folder, "belief", visit=2)
    sit(folder, "belief", react=quit_at("ebr", trial=2))
    with pytest.raises(UserError, match="has not finished visit 1"):
        sit(folder, "belief", visit=2)


def test_a_mistyped_id_without_answers_can_give_its_place_back(tmp_path):
    folder = short_study(tmp_path, groups=GROUPS)
    record, _ = sit(folder, "belief", "p0001", react=quit_at("page"))
    enrolment.mark_no_show(folder, "p0001")
    assert Counter(enrolment.enrol(folder).cell for _ in range(8))[record.cell] == 2
    with pytest.raises(UserError, match="no-show"):
        sit(folder, "belief", "p0001", resume=True)


def test_withdrawal_finds_pilots_copies_and_fits_in_a_moved_study(tmp_path):
    folder = short_study(tmp_path / "before")
    for name, pilot in (("gone", False), ("gone", True), ("stays", False)):
        sit(folder, "belief", name, pilot=pilot)
    own = folder.data / "gone_belief_visit1.csv"
    for source, out in (
        (folder.root, folder.root / "results"),
        (own, tmp_path / "alone"),
        (own, folder.reports / own.stem),
    ):
        assert valencelab("fit", source, "--out", out).returncode == 0
    (tmp_path / "alone" / "notes.txt").write_text("mine")
    shutil.copy(own, folder.data / "gone_belief_visit1 - Copy.csv")
    root = folder.root.rename(tmp_path / "after")

    assert str(root / "results") in valencelab("withdraw", "gone", "--study", root, "--yes").stdout
    assert [path.name for path in tmp_path.rglob("*gone*") if path.suffix != ".lock" and path.parent.name != "log"] == [
        "gone.json"
    ]
    assert [path.name for path in (tmp_path / "alone").glob("[!.]*")] == ["notes.txt"]
    assert len(list(root.glob("data/stays*"))) == 2


def test_without_dealing_a_later_visit_shows_its_own_event_list(tmp_path):
    folder = short_study(tmp_path, visits=2, belief={"events": ["first.csv", "second.csv"], "deal_visits": False})
    for name in ("first", "second"):
        (tmp_path / f"{name}.csv").write_text("event\n" + "".join(f"{name} {n}\n" for n in range(8)))
    for visit, name in enumerate(("first", "second"), 1):
        record, _ = sit(folder, "belief", visit=visit)
        assert {row["event"] for row in rows(folder, record.stem)} == {f"{name} {n}" for n in range(8)}


def test_an_exclusion_gives_its_place_back_and_shows_in_the_report(tmp_path):
    folder = short_study(tmp_path / "study", groups=GROUPS)
    first, *_ = (sit(folder, "belief", name)[0] for name in ("p1", "p2", "p3"))
    path = folder.root / "study.toml"
    path.write_text(
        path.read_text(encoding="utf-8").replace("[excluded]", '[excluded]\nP1 = "fell asleep"'), encoding="utf-8"
    )
    assert Counter(enrolment.enrol(folder).cell for _ in range(6))[first.cell] == 2
    valencelab("fit", folder.root, "--out", tmp_path / "out")
    assert "fell asleep" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    valencelab("export", "--study", folder.root, "--out", tmp_path / "export")
    for name in ("out/belief_parameters", "export/belief"):
        assert set(pd.read_csv(tmp_path / f"{name}.csv")["participant"]) == {"p2", "p3"}


def test_choosing_the_group_is_recorded_and_final(tmp_path):
    folder = short_study(tmp_path, groups=GROUPS)
    record, _ = sit(folder, "belief", group="Unpleasant", details=Details(age=30, sex="female"))
    assert (record.group, record.group_overridden, person_in(folder, "p1").details.age) == ("unpleasant", True, 30)
    for group, message in (("pleasant", "another group"), ("plesant", "Did you mean 'pleasant'")):
        with pytest.raises(UserError, match=message):
            sit(folder, "judgement", group=group)


def test_status_shows_partial_runs_flags_and_a_changed_protocol(tmp_path):
    folder = short_study(tmp_path)
    sit(folder, "belief")
    sit(folder, "belief", "p2", react=quit_at("ebr", session="main", trial=3))
    path = tmp_path / "study.toml"
    path.write_text(path.read_text(encoding="utf-8").replace("base_rate_s = 0.05", "base_rate_s = 3"), encoding="utf-8")
    said = valencelab("status", "--study", tmp_path).stdout.replace("\n  ", " ")
    for expected in (
        "complete",
        "partial (4 of 8)",
        "p2 has a doubtful belief session",
        "only 4 of 8 trials were done, counting any practice",
        "belief.base_rate_s: 0.05 for p1_belief_visit1, p2_belief_visit1; 3.0 for new runs",
    ):
        assert expected in said


def test_the_export_is_valid_bids_and_text_stays_text(tmp_path):
    calibrated()
    formula, script = "=1+1", "<script>alert(1)</script>"
    folder = short_study(
        tmp_path / "my study", groups=[formula, script], belief={"events": ["own.csv"]}, mood={"affect_grid": True}
    )
    (folder.root / "own.csv").write_text("event\n" + "".join(f"=SUM(A{n})\n" for n in range(8)))
    for name in ("p-1", "p_1", "007", "x"):
        for task in ("belief", "judgement"):
            sit(folder, task, name, details=Details(age=20, handedness="left", notes=["private"]))
    sit(folder, "belief", "try", pilot=True)
    out = tmp_path / "für später"
    assert valencelab("export", "--study", folder.root, "--out", out, "--bids").returncode == 0

    validator = shutil.which("bids-validator-deno", path=Path(sys.executable).parent)
    if validator or sys.platform != "win32":  # under Wine, packages come without their .exe launchers
        verdict = json.loads(subprocess.run([validator, out, "--json"], capture_output=True, text=True).stdout)
        assert [issue for issue in verdict["issues"]["issues"] if issue["severity"] == "error"] == []
        assert len(verdict["summary"]["subjects"]) == 4

    codebook = pd.read_csv(out / "codebook.csv")
    assert set(codebook["file"]) == {path.name for path in out.glob("*.csv")} - {"codebook.csv"}
    for name, columns in codebook.groupby("file")["column"]:
        assert list(pd.read_csv(out / name)) == list(columns)
    assert not list(out.rglob("payments*"))
    assert "booth" not in everything_in(out)
    assert "private" not in everything_in(out) and "try" not in set(pd.read_csv(out / "belief.csv")["participant"])

    assert valencelab("fit", out, "--out", tmp_path / "refit").returncode == 0
    valencelab("fit", folder.root, "--out", tmp_path / "fit")
    for task in ("belief", "judgement"):
        assert (tmp_path / "fit" / f"{task}_parameters.csv").read_text() == (
            tmp_path / "refit" / f"{task}_parameters.csv"
        ).read_text()
    for path in [*out.rglob("*.?sv"), *folder.data.glob("*.csv")]:
        cells = pd.read_csv(path, sep="," if path.suffix == ".csv" else "\t", dtype=str).fillna("").to_numpy().ravel()
        assert not any(cell.startswith("=") for cell in cells), path
    assert not any(script in path.read_text(encoding="utf-8") for path in [*out.rglob("*.html"), *out.rglob("*.svg")])
    assert rows(folder, "007_belief_visit1")[0]["event"].startswith("'=SUM")


def test_a_given_group_is_asked_for_balanced_within_and_can_be_corrected(tmp_path):
    folder = short_study(tmp_path / "study", groups=["patient", "control"], assignment="given", tasks=["belief"])
    study = "--study", folder.root
    refused = valencelab("enrol", *study)
    assert refused.returncode == 2 and "--group" in refused.stderr and not Snapshot(folder).people
    for group in ["patient"] * 4 + ["control"] * 2:
        assert valencelab("enrol", "--group", group, *study).returncode == 0
    assert sorted(Counter(person.cell for person in Snapshot(folder).people.values()).values()) == [1, 1, 2, 2]
    for name in Snapshot(folder).people:
        sit(folder, "belief", name)
    before = everything_in(folder.data)
    assert valencelab("regroup", "p001", "control", "--reason", "misread the list", *study).returncode == 0
    fitted = fit(folder.root, tmp_path / "out")
    assert fitted.tables["belief_groups"]["n"].tolist() == [3, 3] and everything_in(folder.data) == before
    report = fitted.report.read_text(encoding="utf-8")
    assert "p001 was moved out of group patient" in report and "misread the list" in report
    manuscript = fitted.report.with_name("manuscript.html").read_text(encoding="utf-8")
    assert "1 participant was moved out of group patient" in manuscript and "misread the list" not in manuscript


def test_a_crossover_balances_its_orders_and_labels_each_visits_trials(tmp_path):
    folder = short_study(tmp_path, visits=2, conditions=["drug", "placebo"], tasks=["belief"])
    people = [enrolment.enrol(folder) for _ in range(4)]
    assert Counter(person.order for person in people) == {("drug", "placebo"): 2, ("placebo", "drug"): 2}
    for visit, condition in enumerate(people[0].order, 1):
        record, screen = sit(folder, "belief", "p001", visit=visit)
        assert {row["condition"] for row in rows(folder, record.stem)} == {
            condition
        } and "placebo" not in screen.texts()


def test_a_blind_study_shows_no_group(tmp_path):
    folder = short_study(tmp_path, groups=GROUPS, blind=True)
    said = "".join(valencelab(command, "--study", folder.root).stdout for command in ("enrol", "status"))
    assert "p001" in said and "pleasant" not in said


@pytest.mark.parametrize("name", ["null", "NaN", "-"])
def test_a_group_that_tables_would_read_as_missing_is_refused(tmp_path, name):
    done = valencelab("init", tmp_path / "study", "--groups", f"a,{name}", "--assignment", "random")
    assert done.returncode == 2 and name in done.stderr and not (tmp_path / "study" / "study.toml").exists()


@pytest.mark.parametrize("contrast", ["groups", "group x visit", "group:time"])
def test_a_mistyped_contrast_is_caught_before_the_first_participant(tmp_path, contrast):
    refused = valencelab("init", tmp_path, "--contrast", contrast)
    assert refused.returncode == 2 and "Did you mean 'group" in refused.stderr and not list(tmp_path.iterdir())
    assert valencelab("init", tmp_path, "--contrast", "Visit:Group").returncode == 0
    settings = tmp_path / "study.toml"
    settings.write_text(settings.read_text("utf-8").replace("Visit:Group", contrast), "utf-8")
    assert "not a known contrast" in valencelab("status", "--study", tmp_path).stdout


def test_a_covariate_may_be_named_much_like_a_contrast(tmp_path):
    settings = short_study(tmp_path, primary={"contrast": "bdi"}).root / "study.toml"
    settings.write_text(settings.read_text("utf-8").replace('"bdi"', '"visits"'), "utf-8")
    (tmp_path / "covariates.csv").write_text("participant,Visits\n")
    assert "not a known contrast" not in valencelab("status", "--study", tmp_path).stdout


def test_nobody_is_dealt_a_diagnosis_because_a_script_did_not_say_how_groups_arise(tmp_path):
    refused = valencelab("init", tmp_path, "--groups", "patient,control")
    assert refused.returncode == 2 and "--assignment given" in refused.stderr and not list(tmp_path.iterdir())
    assert valencelab("init", tmp_path, "--groups", "patient,control", typed="\nGiven\n", terminal=True).returncode == 0
    assert 'assignment = "given"' in (tmp_path / "study.toml").read_text("utf-8")


def test_a_randomised_study_with_a_follow_up_asks_about_the_change(tmp_path):
    for assignment, contrast in (("random", "group:visit"), ("given", "")):
        valencelab("init", tmp_path / assignment, "--groups", "a,b", "--assignment", assignment, "--visits", 2)
        assert f'contrast = "{contrast}"' in (tmp_path / assignment / "study.toml").read_text("utf-8")

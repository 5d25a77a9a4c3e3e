"""Each choice in one of the launcher's forms does what the command's option of the same meaning does."""

from itertools import product
from unittest import mock

import pytest
from command import valencelab
from fakes import calibrated, facts, quit_at, short_study, sit

from valencelab.analysis import UserError, read_trials
from valencelab.analysis.lab.status import status_of
from valencelab.analysis.store.folder import StudyFolder
from valencelab.experiments.devices import profiles
from valencelab.experiments.launcher.checks import Monitor, display_and_timing
from valencelab.experiments.launcher.words import in_the_launchers_words
from valencelab.experiments.sitting.display_check import refuse_unready
from valencelab.experiments.study import enrolment
from valencelab.experiments.study.creation import create_study
from valencelab.stimuli.study import Study

study_actions = pytest.importorskip("valencelab.experiments.launcher.study_actions")
TASKS = {"Both": "belief,judgement", "Only Life events": "belief", "Only Stripes": "judgement"}
GROUPS = {"People are randomised to them": "random", "People belong to them already": "given"}


def submitted(action, *answers, folder=""):
    """The launcher's session, after the form was filled in with these answers."""

    def ask(parent, title, text, fields, submit, ok):
        assert all(
            isinstance(field, str) or answer in field for field, answer in zip(fields.values(), answers, strict=True)
        )
        submit(dict(zip(fields, answers, strict=True)))

    session = mock.MagicMock(options=[])
    with mock.patch.object(study_actions.forms, "ask", ask), mock.patch.object(study_actions, "QFileDialog") as files:
        files.getSaveFileName.return_value = files.getOpenFileName.return_value = str(folder), ""
        action(session)
    return session


def test_a_new_study_is_the_one_that_init_makes(tmp_path):
    for number, (tasks, preset, language, how) in enumerate(
        product(TASKS, ["paper", "classic", "crossed"], ["en", "de"], GROUPS)
    ):
        clicked, typed = tmp_path / f"clicked{number}", tmp_path / f"typed{number}"
        submitted(study_actions.new_study, tasks, preset, language, "patient, control", how, folder=clicked)
        options = ["--tasks", TASKS[tasks], "--preset", preset, "--language", language, "--assignment", GROUPS[how]]
        valencelab("init", typed, "--groups", "patient,control", *options)
        made, expected = (StudyFolder(root).settings().model_dump(exclude={"seed"}) for root in (clicked, typed))
        assert made == expected and made["assignment"] == GROUPS[how]


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("Measure it now", []),
        ("A CSV file of photometer readings", ["--readings=chosen.csv"]),
        ("PsychoPy's Monitor Center", ["--psychopy-monitor=lab"]),
    ],
)
def test_a_calibration_takes_its_luminance_from_the_chosen_source(source, options):
    session = submitted(study_actions.calibrate, "booth-1", source, "lab", folder="chosen.csv")
    assert session.command.call_args.args[1] == ["calibrate", "--name=booth-1", *options]


@pytest.mark.parametrize(
    ("model", "chosen", "added"), [("adjusted", "m.py", []), ("mine", "m.py", ["--models", "m.py"]), ("mine", "", None)]
)
def test_the_study_report_asks_for_the_file_of_a_planned_model_that_is_not_ours(tmp_path, model, chosen, added):
    session = mock.MagicMock()
    session.study.folder = create_study(tmp_path, seed=1, primary={"belief_model": model})
    with mock.patch.object(study_actions, "forms"), mock.patch.object(study_actions, "QFileDialog") as files:
        files.getOpenFileName.return_value = chosen, ""
        study_actions.study_report(session)
    assert (session.command.call_args.args[1][4:] if session.command.called else None) == added


@pytest.mark.parametrize(("way", "to", "owners"), [("Move", "p9", {"p9"}), ("Discard", "", set())])
def test_a_run_is_moved_or_discarded_as_by_reassign(study, way, to, owners):
    person_actions = pytest.importorskip("valencelab.experiments.launcher.person_actions")

    def ask(parent, title, text, fields, submit, ok):
        (run,), ways, *_ = fields.values()
        answers = run, next(one for one in ways if one.startswith(way)), to, "wrong row"
        submit(dict(zip(fields, answers, strict=True)))
        return True

    session = mock.MagicMock(**{"study.folder": study, "study.chosen_status": status_of(study, "p2")})
    with mock.patch.object(person_actions.forms, "ask", ask):
        person_actions.reassign(session)
    assert set(read_trials(study.root)["participant"]) == {"p1", "007", "p1-pilot", *owners}


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({}, "main, 2026-01-01"),
        ({"size_px": (1024, 768)}, "Set it back to 800 x 600"),
        ({"window_px": (400, 300)}, "Set its scaling back"),
        ({"hz": 75}, "Set it back to 60 Hz"),
        ({"name": "Other"}, "Its monitor is not found"),
        ({"width_cm": 15}, "The stripes do not fit on it"),
        ({"pilot": False}, "Its timing must pass first"),
        ({"refused": True}, "The last run was refused"),
    ],
)
def test_the_display_box_is_green_only_if_the_task_would_start(change, text):
    now = {"name": facts().monitor, "size_px": (800, 600), "hz": 59.94, "width_cm": 40, "pilot": True}
    now |= {"window_px": (800, 600)} | change
    profiles.note_pilot(calibrated(width_cm=now["width_cm"]), now["pilot"], None)
    monitors = [
        Monitor("A laptop's", (800, 600), 60, (800, 600)),
        Monitor(now["name"], now["size_px"], now["hz"], now["window_px"]),
    ]
    display, _ = display_and_timing(Study(seed=1), "booth", None, monitors, "refused" in change)
    assert (display.state == "ready", display.text) == (not change, text)


def test_the_refusal_of_a_display_without_a_profile_names_the_launchers_button():
    with pytest.raises(UserError) as refusal:
        refuse_unready(None)
    shown = in_the_launchers_words(str(refusal.value))
    assert shown == "This computer has no display profile, so first use “Calibrate”."


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "It failed. Then run it again: valencelab timing --out timing",
            "It failed. Then run it again: “Timing pilot”",
        ),
        (
            "It lacks one. Translate it: `valencelab texts` writes it.",
            "It lacks one. Translate it: valencelab texts writes it.",
        ),
        ("No window. Install it with `./run --version`.", "No window. Install it with ./run --version."),
        ("Mend it, then continue with --resume.", "Mend it, then continue with “Resume”."),
        ("For the rest, run: valencelab withdraw p1 --dealt-with", "For the rest, use “More, The rest is dealt with”"),
        ("No belief run is in reports/p1_belief_visit1.", "No Life events run is in reports/p1_belief_visit1."),
    ],
)
def test_a_message_names_buttons_and_real_folders(message, shown):
    assert in_the_launchers_words(message) == shown


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ([], []),
        (["--language", "de"], ["PANAS"]),
        (["--groups", "a,b", "--assignment", "random"], ["changes rooms"]),
        (["--groups", "a,b", "--assignment", "given"], []),
        (["--groups", "a,b", "--assignment", "random", "--language", "de", "--tasks", "belief"], []),
    ],
)
def test_init_says_where_a_choice_departs_from_the_papers(tmp_path, options, told):
    said = " ".join(valencelab("init", tmp_path, *options).stdout.split())
    assert [words for words in ("PANAS", "changes rooms") if words in said] == told


@pytest.mark.parametrize(
    ("typed", "kind", "value"),
    [
        *((text, "number", 0.5) for text in ("0,5", "0.5", " ,5", "0,500")),
        *((text, "number", text) for text in ("1/2", "1-3", "1,000", "")),
        *((text, "integer", text) for text in ("1,000", "1.000", "8,5")),
        ("1000", "integer", 1000),
    ],
)
def test_a_number_box_gives_what_was_typed_or_leaves_it_to_be_refused(typed, kind, value):
    assert pytest.importorskip("valencelab.experiments.launcher.fields")._number(typed, {"type": kind}) == value


@pytest.mark.parametrize("excluded", [False, True])
def test_someone_who_leaves_on_pause_is_paid_what_the_debriefing_would_settle(tmp_path, excluded):
    person_actions = pytest.importorskip("valencelab.experiments.launcher.person_actions")
    calibrated()
    folder = short_study(tmp_path, tasks=["judgement"])
    sit(folder, "judgement", react=quit_at("stakes", session="3", trial=8))
    if excluded:
        enrolment.exclude(folder, "p1", "asleep")
    session = mock.MagicMock(**{"study.folder": folder})
    type(session.study).chosen_status = property(lambda _: status_of(folder, "p1"))
    with mock.patch.object(person_actions.forms, "confirm"):
        person_actions.pay_now(session)
    assert status_of(folder, "p1").owed == ["judgement"]
    valencelab("debrief", "p1", "--end", "--given", "--study", tmp_path)
    after = status_of(folder, "p1")
    assert after.person.handed_over == after.earned > 700

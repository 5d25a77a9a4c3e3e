"""No setting that a participant could notice, or that moves a number, goes unsaid in the Methods."""

import re
import shutil
from dataclasses import replace
from itertools import product
from unittest import mock

import matplotlib as mpl
import pytest
from fakes import calibrated, short_study, sit
from pages import Page
from pydantic import TypeAdapter

from valencelab.analysis import fit, preregister, simulate
from valencelab.analysis.formats.files import flatten
from valencelab.analysis.report import figures, study_pages
from valencelab.experiments.study.creation import create_study
from valencelab.stimuli.study import Study

USUAL = flatten(Study(seed=1).model_dump(mode="json"))
EVERY = [*USUAL, "belief.wording", "judgement.ask", "questionnaires", "questions"]
# Nobody notices these, and they move no estimate of a study that is run as planned.
UNSAID = r"seed|pool|markers\.|primary\.separate_priors"
# A manuscript takes these from the plan of analysis, the enrolments or the answers, and not from a run's settings.
NOT_OF_A_RUN = r"primary\.|quality\.|groups|assignment|blind|tasks|visits|conditions|questionnaires|comprehension"
IN_THE_SUITE = ("language", "mood.items", "belief.interval_s", "keys.rew", "payment.stake_format")
QUESTION = {"q": {"text": "How sure are you?", "ends": ["Not", "Very"]}}
SCANNER = {"keys.wait_for_pulse": True}
BOX = {"keys.up": "1", "keys.right": "1", "keys.down": "2", "keys.left": "2", "keys.spare": "3"}
# The other value, where one cannot be guessed from the type.
OTHER = {
    **{"language": "de", "font": "own.ttf", "groups": ["a", "b"], "tasks": ["belief"], "conditions": ["a", "b"]},
    **{f"keys.{name}": "k" for name in ("confirm", "up", "down", "left", "right", "spare", "rew", "safe", "pulse")},
    **{"belief.passes": [["e1", "ebr", "br", "e2"]], "belief.events": ["adverse2"], "belief.conditions": ["a", "b"]},
    **{"belief.ratings": ["vividness"], "belief.wording": {"b": {"reversed": True}}, "belief.trials": 60},
    **{"belief.practice_trials": 4, "belief.answer_range": [0, 100], "belief.base_rates": "shuffled"},
    **{"judgement.feedback": ["3"], "judgement.stop_after": ["1"], "judgement.ask": {"q": 5}},
    **{"judgement.practice_levels": [-1.0, 1.0], "judgement.session1_levels": [-1.0, 1.0], "judgement.deadline_s": 2.0},
    **{"judgement.session1_trials": 50, "payment.stake_format": "{} c", "payment.total_format": "{} $"},
    "quality.leave_out": False,
    **{"mood.items": "none", "questionnaires": {"own": {"file": "own.toml"}}},
    **{"questions": {"q": QUESTION["q"] | {"points": 9}}, "primary.contrast": "mean", "primary.adjust": ["age"]},
    **{"primary.belief_model": "update", "primary.belief_parameter": "alpha", "primary.judgement_model": "lapse"},
    **{"primary.judgement_parameter": "sigma", "primary.people": 40, "payment.decimals": 1},
}
# What else must be set, for the setting to have an effect.
NEEDS = {
    **{name: {"groups": ["a", "b"]} for name in ("assignment", "blind", "primary.contrast")},
    **{name: {"visits": 2} for name in ("conditions", "belief.deal_visits")},
    **dict.fromkeys(("keys.pulse", "belief.scan_trials", "judgement.scan_trials"), SCANNER),
    "keys.spare": BOX,
    "language": {"mood.items": "none", "payment.base": 700},
    "primary.judgement_session": {"primary.judgement_model": "lapse"},
    "belief.wording": {"belief.conditions": ["a", "b"]},
    "judgement.ask": {"questions": QUESTION},
    "questions": {"questions": QUESTION, "judgement.ask": {"q": 5}},
}


def other_value(name):
    if name in OTHER:
        return OTHER[name]
    value = USUAL[name]
    section, _, own = name.rpartition(".")
    settings = type(getattr(Study(seed=1), section)) if section else Study
    if isinstance(value, bool):
        return not value
    if isinstance(value, str):
        return next(
            one for one in TypeAdapter(settings.model_fields[own].annotation).json_schema()["enum"] if one != value
        )
    if isinstance(value, list):
        return [value[0], value[1] + 1]
    return value + 2 if isinstance(value, int) else 0.8 * value or 0.5


def nested(changes):
    settings = {"quality": {"leave_out": True}}
    for name, value in changes.items():
        section, _, own = name.rpartition(".")
        (settings.setdefault(section, {}) if section else settings)[own] = value
    return settings


@pytest.fixture(scope="module")
def methods(tmp_path_factory):
    """The preregistration of a study with these settings, which has the manuscript's Methods."""
    known = {}

    def text_of(changes):
        if repr(changes) not in known:
            root = create_study(tmp_path_factory.mktemp("study"), seed=1, **nested(changes)).root
            (root / "own.toml").write_text('instructions = ""\noptions = { a = 0, b = 1 }\nitems = ["A", "B"]')
            shutil.copy(f"{mpl.get_data_path()}/fonts/ttf/DejaVuSerif.ttf", root / "own.ttf")
            page = preregister(root, root / "plan").with_suffix(".html")
            known[repr(changes)] = re.sub("[0-9a-f]{64}", "", Page(page).text)
        return known[repr(changes)]

    return text_of


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name in IN_THE_SUITE else pytest.mark.full)
        for name in EVERY
        if not re.match(UNSAID, name)
    ],
)
def test_a_change_to_any_setting_changes_the_methods_and_its_name_never_shows(methods, name):
    needs = NEEDS.get(name, {})
    changed = methods(needs | {name: other_value(name)})
    assert changed != methods(needs)
    assert not [one for one in EVERY if "." in one and one in changed]


@pytest.fixture(scope="module")
def manuscript(tmp_path_factory):
    """The manuscript of a recorded study, had its runs been made with these settings."""
    home = tmp_path_factory.mktemp("recorded")
    with mock.patch.dict("os.environ", VALENCELAB_HOME=str(home)):
        calibrated()
        folder = short_study(home / "study")
        for person, task in product(["p1", "p2", "p3"], ["belief", "judgement"]):
            sit(folder, task, person)
    result = fit(folder.root, home / "out").result
    drawn = figures.gathered(result, (job() for job in figures.drawing_jobs(result)))

    def text_of(changes):
        settings = Study.model_validate(nested(changes) | {"seed": 1})
        runs = [run.model_copy(update={"settings": settings}) for run in result.dataset.runs]
        return study_pages.manuscript(replace(result, dataset=replace(result.dataset, runs=runs)), drawn)

    return text_of


@pytest.mark.parametrize("name", [name for name in EVERY if not re.match(f"{UNSAID}|{NOT_OF_A_RUN}", name)])
def test_a_change_to_any_setting_of_the_runs_changes_the_manuscript(manuscript, name):
    needs = NEEDS.get(name, {})
    assert manuscript(needs | {name: other_value(name)}) != manuscript(needs)


def test_of_another_programs_file_only_what_its_columns_show_is_said(tmp_path):
    columns = {"judgement": ["ambiguity", "win", "loss", "choice"], "belief": ["ebr", "e1", "br", "e2"]}
    for task, own in columns.items():
        trials = simulate(task, 6).query("session in ('3', 'main')")
        trials[["participant", *own]].to_csv(tmp_path / f"{task}.csv", index=False)
    fit(tmp_path, tmp_path / "out")
    text = Page(tmp_path / "out" / "manuscript.html").text
    unshown = "Gabor|task followed|task departed|event was adverse|PsychoPy|Answers ran|session 3|flash|failed practice"
    assert not re.findall(unshown, text)
    assert "Every event was taken to be adverse" in text and "Answers were taken to run from 1 to 99%" in text

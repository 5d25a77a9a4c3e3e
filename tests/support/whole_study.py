"""A drawn study, filled with honest people whose truth is known, and fitted."""

import contextlib
import io
import json
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from command import run
from fakes import Crash, calibrated
from filelock import FileLock
from matplotlib.backends.backend_agg import FigureCanvasAgg
from pages import Page
from PIL import Image
from scipy.special import ndtr, ndtri
from small_study import merge
from strangers import paper
from studies import Volunteer, read

from valencelab.analysis.belief.events import materials_for
from valencelab.analysis.store.folder import StudyFolder
from valencelab.experiments.study import enrolment

# The true size of what a study asks about, in each outcome's own units.
EFFECTS = {"A": 0.3, "update": 6.0, "net_bias": 1.0}
POINTS_FOR_A = 20  # the update after good news minus that after bad, for an A of 1 and news of about 10 points
GROUPS = [["a", "b", "c"], ["healthy controls", "major depression", "remitted depression, on medication"]]
CONDITIONS = [
    ["drug", "placebo", "rest"],
    ["citalopram, 20 mg by mouth", "matched placebo capsule", "no tablet at all"],
]
SCORES = ["score", "beck_depression_inventory_total"]
TIDY = ["noise_sd=0.4", "noise_growth=0.1", "rounding=0.3", "repeats=0"]
MODELS = Path(__file__).with_name("own_models.py")
PASSES = {
    "usual": [],
    "two with eBR": [["e1", "ebr", "br"], ["e2", "ebr2"]],
    "three with a question": [["ebr"], ["e1", "br", "relief"], ["e2"]],
}
BLANK = np.zeros((8, 8), np.uint8)
SHORTER = {
    "belief": {"trials": 48, "practice_trials": 2, "base_rate_s": 0.02, "interval_s": [0.0, 0.0]},
    "judgement": {"session1_trials": 20, "session2_trials": 2, "session3_trials": 100, "feedback_s": 0.02},
    "mood": {"items": "none"},
}


class HonestPerson(Volunteer):
    """Attends to every trial. `vertical` is the tilt to the right, as an ambiguity, that looks upright to them."""

    def __init__(self, seed, asymmetry, bias, vertical, win_side, crashes=False):
        super().__init__(seed, 0.6, asymmetry, bias)
        self.vertical, self.win_side, self.crashes = vertical, win_side, crashes
        self.positive, self.thought = set(), {}

    def react(self, scene, screen):
        if self.crashes and scene.kind in ("e1", "choice") and scene.facts["trial"] == 17:
            self.crashes = False
            raise Crash
        return super().react(scene, screen)

    def _number(self, step, facts):
        """`asymmetry` is by the trial's condition. They think in chances that an event happens, whatever is asked."""
        low, high = self.study.belief.answer_range
        condition = self.schedule[facts["session"], facts["trial"]]["condition"]
        is_reversed = self.study.belief.wording.get(condition, {}).get("reversed")
        known = self.thought.setdefault(facts["event"], {})
        if step in ("e2", "ebr2", "recalled"):
            shown = self.remembered[facts["event"]]["br"]
            rate_shown = 100 - shown if is_reversed else shown
        if step == "e2":
            guess = known.get("ebr", known["e1"])
            good = (rate_shown > guess) == (facts["event"] in self.positive)
            rate = self.rate + self.asymmetry[condition] * (1 if good else -1)
            meant = paper(guess, known["e1"], rate_shown, rate) + self.rng.normal(0, 1)
        elif step in ("ebr2", "recalled"):
            meant = rate_shown + self.rng.normal(0, 4)
        elif other := known.get({"e1": "ebr", "ebr": "e1"}[step]):
            meant = other + self.rng.normal(-3 if step == "e1" else 3, 7)
        else:
            meant = self.rng.uniform(low + 14, high - 10)
        known[step] = int(np.clip(round(float(meant)), low, high))
        return 100 - known[step] if is_reversed else known[step]

    def _choice(self, trial):
        win, loss = max(trial["win"], 0.5), max(trial["loss"], 0.5)
        on_the_right = (self.win_side == "right") != trial["swapped"]
        seen = trial["ambiguity"] + (self.vertical if on_the_right else -self.vertical)
        sigma = 0.3 if trial["contrast"] == 1 else 0.6
        z = seen / sigma + self.bias + 0.6 * ndtri(win / (win + loss))
        return "REW" if self.rng.random() < ndtr(z) else "SAFE"


class WholeStudy:
    """Made once, by whichever test process comes first. No test may change it."""

    def __init__(self, seed, choices, tmp_path_factory):
        shared = tmp_path_factory.getbasetemp()
        self.home = (shared.parent if shared.name.startswith("popen-") else shared) / f"whole{seed}"
        self.seed, self.choices, self.tasks = seed, choices, choices["tasks"].split(",")
        self.groups = GROUPS[choices["long_names"]][: {"none": 0, "three at random": 3}.get(choices["groups"], 2)]
        count = {"none": 0, "of visits": choices["visits"], "within": 2}[choices["conditions"]]
        self.conditions = CONDITIONS[choices["long_names"]][:count]
        self.within = self.conditions if choices["conditions"] == "within" else []
        self.has_ebr = choices["preset"] != "classic" or choices["passes"] != "usual"
        self.score = SCORES[choices["long_names"]]
        self.planned = self.score if choices["contrast"] == "score" else choices["contrast"]
        self.contrast = self.planned or ("group" if self.groups else "condition" if self.conditions else "mean")
        # The adjusted model needs four people in each group, visit and condition.
        each = 12 if "belief" in self.tasks and self.groups and choices["conditions"] == "of visits" else 7
        if choices["source"] == "simulate" and not self.has_ebr:  # its narrow scale measures A less precisely
            each = 24
        self.people = [f"sim{number:03}" for number in range(1, each * max(len(self.groups), 2) + 2)]
        self.unlucky = self.people[4]  # whom any mishap befalls
        self.own_models = ["--models", MODELS] if "own" in choices.values() else []
        self.folder = self.booth = StudyFolder(self.home / "study")
        with FileLock(self.home.with_suffix(".lock")):
            if not (self.home / "noted.json").exists():
                shutil.rmtree(self.home, ignore_errors=True)
                with mock.patch.dict("os.environ", VALENCELAB_HOME=str(self.home / "displays")):
                    (self.home / "noted.json").write_text(json.dumps(self._make()), encoding="utf-8")
        self.noted = json.loads((self.home / "noted.json").read_text(encoding="utf-8"))

    def effect(self, task):
        if task == "judgement":
            return EFFECTS["net_bias"]
        return EFFECTS["update" if self.choices["belief_model"] == "update" else "A"]

    def table(self, name):
        return read(self.home / "first" / f"{name}.csv")

    def page(self, name):
        return Page(self.home / "first" / f"{name}.html")

    def _make(self):
        """What the commands printed, and what else the checks need."""
        self._set_up()
        noted = {"outside_their_figures": []}
        if self.choices["source"] == "simulate":
            self._simulate()
        else:  # to save time: these people do not look at the pixels, and the power never fails
            with mock.patch("valencelab.stimuli.judgement.gabor.pixels", lambda *_: BLANK), mock.patch("os.fsync"):
                self._record()
        if self.choices["mishap"] == "exclusion":
            enrolment.change_settings(self.folder, {"excluded": {self.unlucky: "knew the task"}})
        if self.choices["source"] == "export":
            run("export", "--study", self.folder.root, "--out", self.folder.root / "files")

        with mock.patch("matplotlib.figure.Figure.savefig", _saving(noted["outside_their_figures"])):
            noted["terminal"] = self._fit(self.folder.root, "first")
        with mock.patch("matplotlib.figure.Figure.savefig", _saving(None)):
            noted["status"] = run("status", "--study", self.folder.root)
            moved = self.folder.root.rename(self.home / "somewhere else")
            self._fit(moved, "again", reverse=True)
            moved.rename(self.folder.root)
        return noted

    def _fit(self, root, out, reverse=False):
        if self.choices["source"] == "lab":
            arguments = [[root]]
        else:
            files = sorted(root.glob("files/belief*.csv")) + sorted(root.glob("files/judgement*.csv"))
            arguments = [*([path] for path in files), ["--study", root]]
        arguments += [["--out", self.home / out], self.own_models]
        return run("fit", *(word for words in arguments[:: -1 if reverse else 1] for word in words))

    def _set_up(self):
        choices, root = self.choices, self.folder.root
        options = {name: choices[name] for name in ("preset", "tasks", "visits", "language")}
        run("init", root, *(f"--{name}={value}" for name, value in options.items()))
        settings = {f"{part}.{name}": value for part, values in SHORTER.items() for name, value in values.items()}
        settings |= {
            "seed": self.seed,
            "groups": self.groups,
            "assignment": "given" if choices["groups"] == "two given" else "random",
            "belief.conditions" if self.within else "conditions": self.conditions,
            "belief.passes": PASSES[choices["passes"]],
            "belief.deal_visits": choices["deal_visits"],
            "primary.contrast": self.planned,
            "primary.belief_model": choices["belief_model"],
            "primary.judgement_model": choices["judgement_model"],
            "belief.news_sizes": choices["news_sizes"],
            "judgement.swap_sides": choices["swap_sides"],
            "judgement.low_contrast": 0.2 * choices["low_contrast"],
        }
        if self.within:
            settings |= {"belief.trials": 72, "belief.wording": {self.within[1]: {"reversed": True}}}
        if choices["feedback_and_question"]:
            settings |= {"judgement.feedback": ["practice", "3"], "judgement.ask": {"relief": 10}}
        if choices["feedback_and_question"] or choices["passes"] == "three with a question":
            settings["questions"] = {"relief": {"text": "How relieved are you?", "ends": ["Not at all", "Very"]}}
        if choices["scans"]:
            settings |= {"keys.wait_for_pulse": True, "keys.pulse": "t"}
            settings |= {"belief.scan_trials": 20, "judgement.scan_trials": 30}
        if choices["papers_limits"]:  # of which that on moving away is widened, since these people's answers are noisy
            limits = {"unchanged_limit": 0.84, "away_limit": 0.35, "suspicion_excludes": True}
            settings |= {f"quality.belief_{name}": limit for name, limit in limits.items()}
        if choices["smallest_effect"]:
            settings |= {f"primary.{task}_smallest_effect": self.effect(task) / 2 for task in self.tasks}
        if choices["visits"] == 3:
            crossed = choices["preset"] == "crossed"
            settings["belief.events"] = [*(["mixed", "mixed2"] if crossed else ["adverse", "adverse2"]), "third.csv"]
            kinds = np.resize(["negative", "positive" if crossed else "negative"], 80)
            pd.DataFrame({"event": [f"Thing {n}" for n in range(80)], "valence": kinds}).to_csv(
                root / "third.csv", index=False
            )
        enrolment.change_settings(self.folder, settings)
        calibrated()

    def comes(self, participant, group, visit):
        mishap = self.choices["mishap"]
        if participant == self.unlucky and (mishap == "no-show" or (mishap == "dropout" and visit > 1)):
            return False
        return not (mishap == "a group stops early" and group == self.groups[1] and visit == 3)

    def _share_of_the_effect(self, group, visit, condition, score):
        """So that the first level minus the second, or a later visit minus the first, is the whole effect."""

        def half(level, levels):
            return {levels[0]: 0.5, levels[1]: -0.5}.get(level, 0) if levels else 0

        shares = {"group": half(group, self.groups), "condition": half(condition, self.conditions)}
        shares |= {"mean": 1, "visit": visit > 1, self.score: score}
        return np.prod([shares[factor] for factor in self.contrast.split(":")])

    def _record(self):
        folder, mishap, rng = self.folder, self.choices["mishap"], np.random.default_rng(self.seed)
        scores = rng.permutation(np.linspace(-1, 1, len(self.people)).round(2))
        pd.DataFrame({"participant": self.people, self.score: scores}).to_csv(folder.covariates, index=False)
        if mishap == "pilot run":
            run_by_itself = HonestPerson(0, dict.fromkeys(["", *self.within], 0.5), 2, 0, "right")
            run_by_itself.sit(folder, self.tasks[0], self.unlucky, pilot=True)
        a_effect = self.effect("belief") / (POINTS_FOR_A if self.choices["belief_model"] == "update" else 1)
        for number, (name, score) in enumerate(zip(self.people, scores, strict=True)):
            given = self.groups[number % 2] if self.choices["groups"] == "two given" else None
            person = enrolment.enrol(folder, name, given)
            if number == 7:
                self._befall_the_folder(name)
            if mishap == "a stranger's run" and name == self.unlucky:
                self._discard_a_strangers_run(name)
            if not self.comes(name, person.group, 1):
                run("no-show", name, "--study", folder.root)
            for visit in range(1, self.choices["visits"] + 1):
                if self.comes(name, person.group, visit):
                    share = self._share_of_the_effect(person.group, visit, person.cell.condition(visit), score)
                    asymmetry, bias = rng.normal([share * a_effect, share * self.effect("judgement")], [0.02, 0.1])
                    shares = {one: self._share_of_the_effect(person.group, visit, one, score) for one in self.within}
                    asymmetry = {
                        one: asymmetry + (own - share) * a_effect for one, own in (shares or {"": share}).items()
                    }
                    # Only a swap tells a sense of vertical from a bias. The last person's is 0.8 degrees off.
                    vertical = self.choices["swap_sides"] * (0.6 if name == self.people[-1] else 0.03)
                    for task in self.tasks:
                        crashes = mishap == "crash" and name == self.unlucky
                        seed = [self.seed, number, visit]
                        self._sit(
                            HonestPerson(seed, asymmetry, bias, vertical, person.win_side, crashes), task, name, visit
                        )
            if self.booth != folder:
                merge(self.booth.root, folder.root)
                self.booth = folder
        if mishap == "withdrawal":
            run("withdraw", self.unlucky, "--yes", "--study", folder.root)
        if self.choices["folder"] == "a backup restored":
            shutil.copytree(self.home / "copy", folder.root, dirs_exist_ok=True)
            assert ("withdrew, but" in run("status", "--study", folder.root)) == (mishap == "withdrawal")
            if mishap == "withdrawal":
                run("withdraw", self.unlucky, "--yes", "--study", folder.root)

    def _discard_a_strangers_run(self, name):
        """Someone else does the first task under this ID, before its owner comes."""
        stranger = HonestPerson(0, dict.fromkeys(["", *self.within], -0.5), -2, 0, "right")
        self._sit(stranger, self.tasks[0], name, 1)
        file = self.folder.data / f"{name}_{self.tasks[0]}_visit1.csv"
        run("reassign", file, "--discard", "--reason", "someone else sat down")

    def _befall_the_folder(self, name):
        """Just after this person has been enrolled."""
        how, root = self.choices["folder"], self.folder.root
        if how == "moved":  # from where it was exported, to where it is fitted
            before = root.rename(self.home / "before")
            run("export", "--study", before, "--out", self.home / "early export")
            before.rename(root)
        elif how != "stays":
            shutil.copytree(root, self.home / "copy")
        if how == "two offline copies merged":
            self.booth = StudyFolder(self.home / "copy")
            run("note", name, "came early", "--study", root)

    def _sit(self, person, task, name, visit):
        events = materials_for(self.folder.root, self.folder.settings(), visit)["events"] if task == "belief" else ()
        person.positive = {event.text for event in events if event.valence == "positive"}
        with contextlib.suppress(Crash):
            person.sit(self.booth, task, name, visit)
            return
        person.sit(self.booth, task, name, visit, resume=True)

    def _simulate(self):
        """A file for each task and group."""
        alike = {
            "belief": ["alpha=0.6", "A=0", "sd_A=0.02", "sd_alpha=0.05", *TIDY],
            "judgement": [
                "net_bias=0",
                "sd_net_bias=0.1",
                "sd_vertical=0.02",
                "sd_log_sigma=0.1",
                "sd_logit_lapse=0.2",
            ],
        }
        (self.folder.root / "files").mkdir()
        for task in self.tasks:
            options = ["--study", self.folder.root, "--participants", len(self.people), "--seed", self.seed]
            options += ["--effect", self.effect(task), *(f"--set={value}" for value in alike[task])]
            options += ["--model", self.choices["judgement_model"]] if task == "judgement" else []
            options += self.own_models
            run("simulate", task, *options, "--out", self.home / f"{task}.csv")
            trials = pd.read_csv(self.home / f"{task}.csv", dtype=str, keep_default_na=False)
            came = [self.comes(one.participant, one.group, int(one.visit)) for one in trials.itertuples()]
            for number, (_, rows) in enumerate(trials[came].groupby("group")):
                rows.to_csv(self.folder.root / "files" / f"{task}{number}.csv", index=False)


def _saving(outside):
    """Stands in for `Figure.savefig`. It adds to `outside` each text that is not wholly within its figure."""

    def save(figure, file, format, **_):
        if format == "png":  # a Word document needs a real picture
            Image.new("L", (4, 3)).save(file, "png")
            return
        file.write("<svg></svg>" if isinstance(file, io.StringIO) else b"<svg></svg>")
        if format == "svg" and outside is not None:
            outside.extend(texts_outside(figure))

    return save


def texts_outside(figure):
    drawn = []
    FigureCanvasAgg(figure)
    with mock.patch("matplotlib.text.Text.draw", lambda text, renderer: drawn.append(text)):
        figure.draw_without_rendering()
    page = figure.bbox.padded(1)
    shown = [text for text in drawn if text.get_visible() and text.get_text().strip()]
    return [text.get_text() for text in shown if page.count_contains(text.get_window_extent().get_points()) < 2]

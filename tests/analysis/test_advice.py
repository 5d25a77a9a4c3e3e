"""Whoever does what a refusal says gets the clean file's trials."""

import shutil

import pandas as pd
import pytest
from advised import BELIEF, CASES, JUDGEMENT, SWAPPED_CHOICES, assert_same, follow, follow_recipe
from command import valencelab
from scipy.stats import ttest_ind

from valencelab.analysis import UserError, fit, fit_belief, fit_judgement, read_trials


@pytest.mark.parametrize(
    ("name", "clean"),
    [
        ("id_column_hint.csv", BELIEF),
        ("id_in_name", BELIEF),
        ("proportions.csv", BELIEF),
        ("qualtrics_headers.csv", BELIEF),
        ("row_per_estimate.csv", BELIEF),
        ("spaces.txt", BELIEF.drop(columns="event")),
        ("null_cells.csv", BELIEF.assign(e2=BELIEF["e2"].mask(BELIEF.index.isin([3, 30, 60])))),
        ("aborted_run", JUDGEMENT),
        ("list_cells.csv", JUDGEMENT.drop(columns="rt")),
        ("nan_cell.xlsx", JUDGEMENT.assign(rt=JUDGEMENT["rt"].mask(JUDGEMENT.index == 5))),
        ("negative_loss.csv", JUDGEMENT),
        ("no_stakes.csv", JUDGEMENT.assign(win=1, loss=1)),
        ("one_stake.csv", JUDGEMENT.assign(loss=JUDGEMENT["win"])),
        ("tilt_in_degrees.csv", JUDGEMENT),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_following_the_advice_gives_the_clean_trials(name, clean):
    assert_same(follow(CASES / name)[0], clean)


def test_advice_still_works_on_columns_that_other_options_have_named(tmp_path):
    theirs = JUDGEMENT.assign(
        ambiguity=6 * JUDGEMENT["ambiguity"],
        rt=1000 * JUDGEMENT["rt"],
        choice=JUDGEMENT["choice"].map({"REW": "left $HOME", "SAFE": "it's safe"}),
    )
    theirs.iloc[::-1].rename(columns={"ambiguity": "Angle", "rt": "time", "participant": "Subject ID"}).to_csv(
        tmp_path / "a.csv", index=False
    )
    assert_same(follow(tmp_path / "a.csv", "--column", "rt=time", "--factor", "angle=2")[0], JUDGEMENT)


@pytest.mark.parametrize("renamed", [False, True])
def test_ids_that_restart_in_each_group_can_be_read_both_ways(tmp_path, renamed):
    theirs = pd.read_csv(CASES / "ids_restart_in_groups.csv")
    given = ["--column", "group=arm", "--column", "participant=nr"] if renamed else []
    theirs.rename(columns={"group": "arm", "participant": "nr"} if renamed else {}).to_csv(
        tmp_path / "a.csv", index=False
    )

    apart, _ = follow(tmp_path / "a.csv", *given, choose="two people")
    assert apart.groupby("group")["participant"].nunique().tolist() == [4, 4]
    paired, _ = follow(tmp_path / "a.csv", *given, choose="crossover")
    assert paired.groupby("condition")["participant"].nunique().tolist() == [4, 4] and set(paired["group"]) == {""}
    tables = fit_belief(apart)
    rates = tables["parameters"].query("model == 'm2_alpha+A' and parameter == 'alpha'").groupby("group")["estimate"]
    between = tables["contrasts"].query("outcome == 'alpha in m2_alpha+A' and contrast == 'group'").iloc[0]
    assert between["n"] == 8 and between["p"] == pytest.approx(
        ttest_ind(*(one for _, one in rates), equal_var=False).pvalue
    )


def test_a_run_that_was_stopped_is_named_and_accounted_for_but_a_whole_file_is_never_passed_over(tmp_path):
    fitted, words = follow(CASES / "aborted_run", function=fit, out=tmp_path / "out")
    account = fitted.tables["account"]
    assert account["rows"].sum() == 244 and account.query("reason.str.contains('ends before')")["rows"].tolist() == [4]
    shutil.copytree(CASES / "aborted_run", tmp_path / "data")
    assert "stopped early: a5.csv" in valencelab("fit", tmp_path / "data", *words, "--out", tmp_path / "out").stdout
    whole = tmp_path / "data" / "a2.csv"
    whole.write_text(whole.read_text().replace("resp.keys", "resp.key"))
    done = valencelab("fit", tmp_path / "data", *words, "--out", tmp_path / "out")
    assert done.returncode == 2 and "a2.csv has no column 'resp.keys'" in done.stderr


def test_the_four_options_work_from_the_command_from_import_toml_and_on_a_dataframe(tmp_path):
    long = pd.read_csv(CASES / "row_per_estimate.csv").sort_values("question", ascending=False, kind="stable")
    long = long.assign(answer=long["answer"] / 100, br=long["br"].where(long["question"] == "e2"))
    (tmp_path / "data" / "patients").mkdir(parents=True)
    for name, rows in long.groupby("participant"):
        rows.drop(columns="participant").to_csv(tmp_path / "data" / "patients" / f"sub-{name}_x.csv", index=False)
    factors = ["ebr=100", "e1=100", "e2=100"]
    options = {"steps": "question:answer", "constant": ["valence=positive"], "factor": factors}
    expected = fit_belief(BELIEF.assign(valence="positive", group="patients"))["parameters"]
    pd.testing.assert_frame_equal(fit_belief(long.assign(group="patients"), **options)["parameters"], expected)

    words = ["--steps", "question:answer", "--constant", "valence=positive", *(f"--factor={one}" for one in factors)]
    folder = tmp_path / "data" / "patients"
    valencelab("fit", folder, *words, "--from-name", "{group}/sub-{participant}_*", "--out", tmp_path / "a")
    (folder / "import.toml").write_text(
        "\n".join(f"{name} = {entry!r}" for name, entry in options.items())
        + "\nfrom_name = '{group}/sub-{participant}_*'"
    )
    assert fit(folder, tmp_path / "b").tables["account"]["rows"].sum() == len(long)
    for out in "ab":
        written = pd.read_csv(tmp_path / out / "belief_parameters.csv")
        assert written["estimate"].tolist() == pytest.approx(expected["estimate"].tolist(), abs=1e-4, nan_ok=True)


@pytest.mark.parametrize(
    ("name", "options", "told"),
    [
        ("one_answer_over_100.csv", {"scale": [0, 150]}, "--scale needs the lowest and the highest"),
        ("clean_judgement.csv", {"constant": ["win=5"]}, "row 2: win is '80'.*--ignore win"),
        ("clean_judgement.csv", {"constant": ["wim=5"]}, "Did you mean 'win'"),
        ("clean_judgement.csv", {"factor": ["los=-1"]}, "Did you mean 'loss'"),
        ("clean_judgement.csv", {"factor": ["loss=1/0"]}, "a number"),
        ("id_in_name", {"from_name": "sub-{participant}"}, "a1_task.csv does not follow"),
        ("id_in_name", {"from_name": "sub-*"}, "in braces"),
        ("row_per_estimate.csv", {"steps": "question:answer", "ignore": ["event", "trial"]}, "neither event nor trial"),
        ("row_per_estimate.csv", {"steps": "event:answer"}, "must be one of ebr, e1, br, e2"),
    ],
)
def test_an_option_that_cannot_be_right_is_refused(name, options, told):
    with pytest.raises(UserError, match=told):
        read_trials(CASES / name, **options)


@pytest.mark.parametrize(("name", "heading"), [("wide.csv", "Wide files"), ("json_cells.csv", "JSON cells")])
def test_the_recipe_that_a_refusal_names_gives_the_clean_trials(name, heading, tmp_path, monkeypatch):
    with pytest.raises(UserError, match=f"'{heading}' in the manual's page importing.md"):
        read_trials(CASES / name)
    monkeypatch.chdir(tmp_path)
    shutil.copy(CASES / name, "theirs.csv")
    follow_recipe(heading)
    assert_same(read_trials("trials.csv"), BELIEF.drop(columns="event"))


@pytest.mark.parametrize(
    ("fault", "choose"),
    [({"ambiguity": -JUDGEMENT["ambiguity"]}, "losing side"), ({"choice": SWAPPED_CHOICES}, "not the gamble")],
)
def test_choices_that_run_against_the_tilt_can_be_mended_at_either_end(fault, choose):
    mended, _ = follow(JUDGEMENT.assign(**fault), function=fit_judgement, choose=choose)
    pd.testing.assert_frame_equal(mended["primary"], fit_judgement(JUDGEMENT)["primary"])


def test_the_advice_on_keys_has_a_right_line_for_tilts_that_run_the_other_way():
    theirs = JUDGEMENT.assign(
        ambiguity=-6 * JUDGEMENT["ambiguity"], choice=JUDGEMENT["choice"].map({"REW": "f", "SAFE": "j"})
    )
    mended, _ = follow(theirs, function=fit_judgement, choose="If it was 'f'")
    pd.testing.assert_frame_equal(mended["primary"], fit_judgement(JUDGEMENT)["primary"], atol=1e-6)


def test_tilts_on_the_screen_are_refused_and_the_recipe_turns_them_round(tmp_path, monkeypatch):
    left = JUDGEMENT["participant"].isin(["a1", "a2"])
    theirs = JUDGEMENT.assign(win_side=left.map({True: "left", False: "right"}))
    theirs["tilt"] = 4 * theirs.pop("ambiguity") * left.map({True: -1, False: 1})
    with pytest.raises(UserError, match=r"win_side is left.*'Tilts on the screen'"):
        fit_judgement(theirs, column=["ambiguity=tilt"], factor=["tilt=1/4"])
    monkeypatch.chdir(tmp_path)
    theirs.to_csv("theirs.csv", index=False)
    follow_recipe("Tilts on the screen")
    assert_same(read_trials("trials.csv"), JUDGEMENT)


@pytest.mark.parametrize(("ours", "theirs"), [("valence", "event_type"), ("ebr", "other_risk")])
def test_a_column_that_changes_the_finding_is_not_passed_over_under_another_name(tmp_path, ours, theirs):
    clean = BELIEF.assign(valence=(BELIEF["trial"] % 2).map({0: "positive", 1: "negative"}))
    clean.rename(columns={ours: theirs}).to_csv(tmp_path / "a.csv", index=False)
    assert_same(follow(tmp_path / "a.csv")[0], clean)


@pytest.mark.parametrize("dropped", [[], ["trial"], ["trial", "event"]])
def test_people_whose_ids_restart_in_each_diagnosis_are_not_merged(tmp_path, dropped):
    theirs = pd.read_csv(CASES / "ids_restart_in_groups.csv").rename(columns={"group": "diagnosis"})
    theirs.drop(columns=dropped).to_csv(tmp_path / "a.csv", index=False)
    assert follow(tmp_path / "a.csv")[0]["participant"].nunique() == 8


def test_what_had_to_be_assumed_of_a_file_is_said(tmp_path):
    theirs = pd.read_csv(CASES / "ids_restart_in_groups.csv").rename(columns={"group": "condition", "ebr": "q3"})
    theirs.to_csv(tmp_path / "a.csv", index=False)
    said = valencelab("fit", tmp_path / "a.csv", "--out", tmp_path / "out").stdout
    assert "taken to be adverse" in said and "If it is among q3, add --column ebr=" in said
    assert "taken for one person" in said
    assert follow(tmp_path / "a.csv", "--column", "group=condition")[0]["participant"].nunique() == 8


def test_builder_files_with_none_of_our_names_are_led_all_the_way(tmp_path):
    theirs = JUDGEMENT.rename(columns={"ambiguity": "tilt", "choice": "resp.keys"}).drop(columns=["win", "loss"])
    for name, rows in theirs.groupby("participant"):
        rows.drop(columns="participant").to_csv(tmp_path / f"{name}_gabor_2026.csv", index=False)
    assert_same(follow(tmp_path)[0], JUDGEMENT.assign(win=1, loss=1))


def test_a_task_without_stakes_gets_its_bias_whatever_the_constant():
    choices = pd.read_csv(CASES / "no_stakes.csv")
    one, fifty = (fit_judgement(choices, constant=[f"win={n}", f"loss={n}"])["primary"] for n in (1, 50))
    assert one["estimate"].tolist() == pytest.approx(fifty["estimate"].tolist(), abs=1e-6) and one["estimate"][0] > 0

"""A file whose numbers or labels could be misread gives the right result, or a refusal that names the cause."""

import shlex
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from advised import BELIEF, CASES, JUDGEMENT, follow
from matplotlib.figure import Figure
from pages import Page
from scipy.stats import binom

from valencelab.analysis import UserError, fit, fit_belief, read_trials
from valencelab.analysis.formats.options import option

REAL_SAVEFIG = Figure.savefig
SCORES = pd.read_csv(CASES / "covariate_code" / "covariates.csv")
SCORED = pd.read_csv(CASES / "covariate_code" / "trials.csv")


def slope(trials, covariates=None, **options):
    row = fit_belief(trials, covariates=covariates, contrast="bdi", **options)["primary"].iloc[0]
    return row["n"], round(row["estimate"], 8)


@pytest.mark.parametrize("form", ["{}%", "{}mg", "{} mg/kg", "£{}"])
def test_a_covariate_with_a_unit_is_a_number_in_its_own_table_and_among_the_trials(form):
    sound = SCORES.query("bdi < 999")
    dressed = sound.assign(bdi=sound["bdi"].map(form.format))
    assert slope(SCORED, dressed) == slope(SCORED.merge(dressed, how="left")) == slope(SCORED, sound)


def test_a_covariate_in_mixed_units_is_refused_but_only_stops_a_trial_file_when_it_is_asked_for():
    mixed = SCORES.assign(bdi=["1g", *["20mg", "40mg"] * 11, "20mg"])
    for arguments in ((SCORED, mixed), (SCORED.merge(mixed),)):
        with pytest.raises(UserError, match="bdi is '1g', but others are in mg"):
            slope(*arguments)
    assert fit_belief(SCORED.merge(mixed))["primary"]["n"].tolist() == [24]


def test_a_covariate_whose_points_could_mark_thousands_is_refused():
    with pytest.raises(UserError, match=r"bdi is '1\.200'.*could mark decimals or thousands"):
        slope(SCORED, SCORES.assign(bdi=["900", "1.200"] * 12))


def test_estimates_whose_event_is_spelled_in_two_ways_are_not_taken_for_two_trials():
    long = pd.read_csv(CASES / "row_per_estimate.csv")
    long.loc[2, "event"] = "evnt 1"
    with pytest.raises(UserError, match="row 3: event is 'evnt 1', but an earlier row of the same trial"):
        fit_belief(long, steps="question:answer")


def test_a_covariates_code_is_missing_once_it_is_named_and_a_zero_never_is(tmp_path):
    expected = slope(SCORED, SCORES.query("bdi < 999"))
    fitted, words = follow(CASES / "covariate_code", function=fit, out=tmp_path, contrast="bdi")
    row = fitted.tables["belief_primary"].iloc[0]
    assert (words, row["n"], round(row["estimate"], 8)) == (["--missing", "999"], 22, expected[1])
    assert follow(SCORED.merge(SCORES), function=slope)[0] == expected
    assert (
        follow(SCORED, function=slope, covariates=SCORES.assign(bdi=SCORES["bdi"] + 30).replace(1029, -99))[0]
        == expected
    )
    assert slope(SCORED, SCORES.replace(999, 0), missing=[0])[0] == 24


@pytest.mark.parametrize("text", ["a b", "$(rm x)", "it's", 'say "x"', "#NULL!", "['f']", "a;b"])
def test_a_files_text_stays_text_in_an_offered_option(text):
    assert shlex.split(option("--missing", text)) == ["--missing", text]
    assert "$" not in text or option("--missing", text).endswith("'")


@pytest.mark.parametrize("code", ["-999", "0.01", "0", "skipped"])
@pytest.mark.parametrize("name", ["e2", "second"])
def test_a_missing_code_and_a_recoded_value_are_what_stands_in_the_file_before_any_factor(name, code):
    """The file has proportions, so a code of 0.01 could pass for an answer of 1%."""
    lost = BELIEF.index % 7 == 0
    clean = BELIEF.assign(e2=BELIEF["e2"].clip(2).mask(lost))
    theirs = (clean["e2"] / 100).astype(str).mask(lost, code).replace(str(clean["e2"][1] / 100), "usual")
    options = {"column": [f"e2={name}"], "factor": ["e2=100"], "value": [f"{name}:usual={clean['e2'][1] / 100}"]}
    found = fit_belief(BELIEF.drop(columns="e2").assign(**{name: theirs}), missing=[code], **options)
    for table, expected in fit_belief(clean).items():
        pd.testing.assert_frame_equal(found[table], expected, check_dtype=False)


@pytest.mark.parametrize(("centre", "reach"), [(200, 50), (0.5, 0.5), (-3, 1)])
def test_tilts_that_all_have_one_sign_are_refused_until_they_are_centred(tmp_path, centre, reach):
    widest = JUDGEMENT["ambiguity"].abs().max()
    JUDGEMENT.assign(ambiguity=centre + reach * JUDGEMENT["ambiguity"] / widest).to_csv(tmp_path / "a.csv", index=False)
    trials, words = follow(tmp_path / "a.csv")
    assert words[:2] == ["--centre", f"ambiguity={centre}"]
    clean = read_trials(CASES / "clean_judgement.csv")
    assert trials["ambiguity"].tolist() == pytest.approx((clean["ambiguity"] / widest).tolist())
    with pytest.raises(UserError, match="never crosses its neutral point"):
        read_trials(tmp_path / "a.csv", factor=["ambiguity=1/250"])


@pytest.mark.parametrize(
    ("column", "cells", "read"),
    [("rt_ms", ["630", "1.192"], None), ("rt_ms", ["1.002", "1.192"], None), ("rt", ["0.630", "1.192"], [0.63, 1.192])],
)
def test_a_point_that_could_mark_thousands_is_not_read_as_a_decimal_one(tmp_path, column, cells, read):
    rows = [f"p1;{tilt};1;1;REW;{cell}" for tilt, cell in zip(["-0,2", "0,4"], cells, strict=True)]
    (tmp_path / "a.csv").write_text("\n".join([f"participant;ambiguity;win;loss;choice;{column}", *rows]))
    if read:
        assert read_trials(tmp_path / "a.csv")["rt"].tolist() == read
    else:
        with pytest.raises(UserError, match="decimals or thousands"):
            read_trials(tmp_path / "a.csv")


def crossed_events(seed, asymmetry, people=20):
    """Events of kind "L" are wanted. People learn at 0.6 + asymmetry from good news, and 0.6 - asymmetry from bad."""
    rng = np.random.default_rng(seed)
    size = people * 60
    e1, error = rng.integers(35, 65, size), rng.integers(1, 26, size) * rng.choice([-1, 1], size)
    kind = np.tile(["K", "L"], size // 2)
    good = (error > 0) == (kind == "L")
    e2 = np.round(e1 + error * (0.6 + np.where(good, asymmetry, -asymmetry)) + rng.normal(0, 2, size))
    names = np.repeat([f"p{number}" for number in range(people)], 60)
    return pd.DataFrame({"participant": names, "ebr": e1, "e1": e1, "br": e1 + error, "e2": e2, "sort": kind})


def test_valence_under_an_unknown_name_is_known_by_what_it_does(tmp_path):
    crossed = crossed_events(1, 0.1)
    for name, rows in crossed.groupby("participant"):
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    trials, _ = follow(tmp_path, choose="If 'L'")
    assert trials["valence"].tolist() == ["negative", "positive"] * 600
    assert set(follow(tmp_path, choose="do without")[0]["valence"]) == {"negative"}


def test_the_advice_on_unknown_valences_names_the_files_own_values(tmp_path):
    crossed_events(1, 0.1).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(UserError, match="--value valence:K=KIND --value valence:L=KIND"):
        read_trials(tmp_path / "a.csv", column=["valence=sort"])


def test_a_column_that_does_nothing_is_seldom_taken_for_valence(tmp_path, size):
    refused = 0
    for seed in range(studies := size(30, 400)):
        crossed_events(seed, 0, people=8).to_csv(tmp_path / "a.csv", index=False)
        try:
            read_trials(tmp_path / "a.csv")
        except UserError:
            refused += 1
    print(f"{refused} of {studies} refused")
    assert refused <= binom.ppf(0.99, studies, 0.05)


def test_one_refusal_names_all_of_a_files_problems(tmp_path):
    table = BELIEF.assign(treatment=BELIEF.index % 2, target=BELIEF.index // 2 % 2, session="day 1")
    table.loc[3, ["e1", "e2"]] = 100
    table.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(UserError) as refusal:
        read_trials(tmp_path / "a.csv")
    offers = "--scale 0,100", "--ignore session", "--ignore treatment", "--ignore target"
    assert [offer for offer in offers if offer not in str(refusal.value)] == []


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("participant,e1,br,e2\n" + "".join(f"p1,{n},{n + 9},{n + 4}\n" for n in range(90, 200, 9)), "--factor e1="),
        ("participant,e1,br,e2" + "p1,41,20,32" * 30, "line breaks have been lost"),
        ("*** Header Start ***\nSubject: 1\n", "E-DataAid"),
        ("id,trialnum," + ",".join(f"item{n},onset{n}" for n in range(8)) + "\n" + "1," * 17 + "1", "--column OURS"),
    ],
    ids=["counts", "one line", "E-Prime", "long with numbered columns"],
)
def test_a_refusal_names_the_true_cause(tmp_path, content, told):
    (tmp_path / "a.txt").write_text(content)
    with pytest.raises(UserError, match=told):
        read_trials(tmp_path)


def test_an_invisible_mark_leaves_a_number_as_it_is(tmp_path):
    (tmp_path / "a.csv").write_text("participant,e1,br,e2\np1,\u200e41,20,32", "utf-8")
    assert read_trials(tmp_path / "a.csv")["e1"].tolist() == [41]


def test_odd_labels_give_whole_documents_and_true_reasons(tmp_path, monkeypatch):
    monkeypatch.setattr(Figure, "savefig", REAL_SAVEFIG)
    trials = crossed_events(2, 0, people=13).drop(columns="sort")
    number = trials["participant"].str[1:].astype(int)
    trials["group"] = np.select([number < 6, number < 12], ["a\uffff", "b\x0e"], "NA")
    trials.to_csv(tmp_path / "a.csv", index=False)
    text = Page(fit(tmp_path / "a.csv", tmp_path / "out").report).text
    assert "for lack of a group: p12" in text and "too few people" not in text
    figures = [ElementTree.parse(path).getroot().tag for path in (tmp_path / "out").rglob("*.svg")]
    assert set(figures) == {"{http://www.w3.org/2000/svg}svg"}
    with pytest.raises(UserError, match="has IDs that nobody has: sub-p1"):
        fit_belief(trials, covariates=pd.DataFrame({"participant": ["sub-p1"], "age": [20]}), contrast="age")


def test_negative_tilts_that_cannot_be_read_are_not_taken_for_one_sided_ones(tmp_path):
    in_brackets = JUDGEMENT["ambiguity"].map(lambda tilt: f"({-tilt})" if tilt < 0 else tilt)
    JUDGEMENT.assign(ambiguity=in_brackets).to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(UserError, match="which is not a number"):
        read_trials(tmp_path / "a.csv")

"""What must hold of any study. The suite draws a few, and `./run check` a hundred."""

import hashlib
import random
import re

import numpy as np
import pandas as pd
import pytest
from drawn import SEEDS, any_legal, draw, pairs
from pages import NUMBER, plain
from studies import read
from whole_study import MODELS, WholeStudy

IN_THE_SUITE = (0, 1, 2)
A_TEST = re.compile(rf"\b([tF])\((?:{NUMBER}, )?({NUMBER})\) = ({NUMBER}), (?:one-tailed )?p ([=<]) ({NUMBER})")


def of_any_study(check):
    cases = [pytest.param(seed, marks=[] if seed in IN_THE_SUITE else [pytest.mark.full]) for seed in SEEDS]
    return pytest.mark.parametrize("study", cases, indirect=True, scope="module")(check)


@pytest.fixture(scope="module")
def study(request, tmp_path_factory):
    return WholeStudy(request.param, draw(request.param), tmp_path_factory)


def test_the_seeds_cover_every_pair_of_choices_that_a_legal_study_can_have():
    rng = random.Random(0)
    possible = set().union(*(pairs(any_legal(rng)) for _ in range(10_000)))
    assert possible - set().union(*(pairs(draw(seed)) for seed in SEEDS)) == set()


@of_any_study
def test_honest_people_are_kept(study):
    """Of up to a hundred sessions, chance can cast doubt on two, and make one of those unusable."""
    for task in study.tasks:
        sessions = study.table(f"{task}_quality").drop_duplicates(["participant", "visit"])
        doubted = sessions[sessions["verdict"] != "usable"]
        assert len(doubted) <= 2 and (doubted["verdict"] == "unusable").sum() <= 1, doubted["flags"].tolist()
        askew = task == "judgement" and study.choices["swap_sides"] and study.choices["source"] != "simulate"
        if askew and ("group" in study.contrast or study.contrast == "condition"):
            # The last person's sense of vertical is so far off that they can fail the practice, but nothing else.
            # In other studies their bias is so large too that they press one key on nearly all trials of one side.
            assert not any("from trial" in why for why in doubted["flags"][doubted["participant"] == study.people[-1]])


@of_any_study
def test_the_estimate_lies_near_the_truth(study):
    for task in study.tasks:
        rows = study.table(f"{task}_primary")
        first_pair = rows[(rows["contrast"] == study.contrast) & (rows["test"] == "t")].iloc[0]
        # The third group lies half way between the others. It takes the second's place if that is left out.
        with_the_third = len(study.groups) == 3 and " − ".join(study.groups[::2]) in str(first_pair["comparison"])
        truth = study.effect(task) / (2 if with_the_third else 1)
        assert first_pair["estimate"] == pytest.approx(truth, rel=0.5), task
        if task == "belief" and not study.has_ebr:
            assert not rows["claimed"].any()


@of_any_study
def test_the_documents_and_the_predictions_have_the_planned_model(study):
    manuscript = study.page("manuscript").text
    assert (hashlib.sha256(MODELS.read_bytes()).hexdigest() in manuscript) == bool(study.own_models)
    assert ("35% of updates away" in manuscript) == study.choices["papers_limits"]
    assert ("(s + side × vertical) / σ" in manuscript) == study.choices["swap_sides"]
    for task in study.tasks:
        planned, classic = study.choices[f"{task}_model"], not study.has_ebr
        rows = study.table(f"{task}_predictions")
        winner = "classic" if classic else "m2_alpha+A"
        if task == "judgement":
            rows, winner = rows[rows["session"].astype(str) == "3"], "lapse"
        elif classic and planned == "m2_alpha+A":
            planned = "adjusted"
        assert set(rows["model"]) == {planned, winner, *(["own"] if study.own_models else [])}
        assert rows.groupby("model").size().min() > 0.9 * rows.groupby("model").size().max()
        assert not rows.duplicated(["participant", "visit", "trial", "model"]).any()
        assert study.table(f"{task}_primary")["outcome"][0].endswith((f" in {planned}", "Raw asymmetry"))


@of_any_study
def test_every_person_is_accounted_for_once(study):
    mishap, report = study.choices["mishap"], study.page("report")
    gone = {study.unlucky} if mishap in ("withdrawal", "exclusion", "no-show") else set()
    stayed = set(study.people) - gone
    assert set(study.table("outcomes")["participant"]) == stayed
    assert not study.table("outcomes").duplicated(["participant", "visit", "condition"]).any()
    assert {path.stem for path in (study.home / "first" / "people").glob("*.html")} == {f"report_{p}" for p in stayed}
    assert (study.unlucky in report.text) == (mishap not in ("withdrawal", "no-show"))
    assert ("someone else sat down" in report.text) == (mishap == "a stranger's run")

    if study.choices["folder"] == "moved":
        assert (study.home / "early export" / "codebook.csv").exists() == (mishap != "withdrawal")

    flow = study.table("participants").set_index("People").loc[:"Analysed"].astype(int)
    lost = flow["All"].filter(regex="Withdrew|Excluded|Did not come").to_dict()
    label = {"withdrawal": "Withdrew", "exclusion": "Excluded: knew the task", "no-show": "Did not come"}.get(mishap)
    assert lost == ({label: 1} if label else {})
    assert flow.index[0] == ("Took part" if study.choices["source"] == "simulate" else "Enrolled")
    assert flow["All"].iloc[0] == flow["All"].iloc[1:].sum() == len(study.people)
    assert not study.groups or flow[study.groups].sum(axis=1).equals(flow["All"])
    assert flow.at["Analysed", "All"] >= study.table(f"{study.tasks[0]}_primary")["n"].max()
    assert "Lost to follow-up" not in flow.index or mishap in ("dropout", "a group stops early")

    account = study.table("account")
    for task in study.tasks:
        files = study.folder.root.glob(
            f"data/*_{task}_*.csv" if study.choices["source"] == "lab" else f"files/{task}*.csv"
        )
        rows = pd.concat(map(read, files)).groupby("participant").size()
        assert account[account["task"] == task].groupby("participant")["rows"].sum().to_dict() == rows.to_dict()

        quality = study.table(f"{task}_quality")
        fitted = set(quality["participant"][quality["verdict"] != "unusable"])
        tested = study.table(f"{task}_primary").drop_duplicates("contrast")["n"].min()
        findings = report.text.partition("People and data quality")[0].split(f"{task.capitalize()} task")[1]
        notes = re.findall(r"Left out of [^:]*: ([^.]*)\.", findings.split("Judgement task")[0])
        named = re.findall(r"sim\d+", " ".join(notes))
        more = sum(map(int, re.findall(r"(\d+) more", " ".join(notes))))
        assert set(quality["participant"]) == stayed
        assert tested + len(set(named)) + more == len(fitted), notes


def rows_of(match, tables):
    """Those that have the statistic, the degrees of freedom and the p that are printed here."""
    _, df, statistic, relation, p = match.groups()
    same = (np.abs(tables["statistic"] - float(statistic)) < 0.0051) & (np.abs(tables["df"] - float(df)) < 0.051)
    shown_p = tables["p_corrected"].fillna(tables["p"])
    return tables[same & (shown_p < 0.001 if relation == "<" else np.abs(shown_p - float(p)) < 0.00051)]


@of_any_study
def test_every_sentence_about_a_test_has_its_row_and_follows_it(study):
    written = [read(path).assign(table=path.stem) for path in (study.home / "first").glob("*.csv")]
    renamed = [table.rename(columns={"F": "statistic", "df2": "df"}) for table in written]
    tables = pd.concat(table for table in renamed if {"statistic", "df", "p"} <= set(table))
    planned = tables[tables["table"].str.endswith("_primary") & tables["p"].notna()]
    leading = planned.drop_duplicates(["table", "contrast"])
    texts = {name: study.page(name).text for name in ("report", "manuscript")}
    for name, text in (texts | {"terminal": plain(study.noted["terminal"].replace("<", "&lt;"))}).items():
        told = set()
        for sentence in re.split(r"(?<=[.:]) (?:- )?(?=[A-Z])", text):
            for match in A_TEST.finditer(sentence):
                rows = rows_of(match, tables)
                assert len(rows), (name, sentence)
                own = rows[rows["table"].str.endswith("_primary")]
                if len(own) and not re.search(
                    "the conclusion was|^Exploratory|led to different|the mean update was", sentence
                ):
                    row = own.iloc[0]
                    told.add((row["table"], row["contrast"]))
                    hedged = re.search("no clear evidence|could not show", sentence)
                    assert bool(hedged) == (row["p_corrected"] >= 0.05), (name, sentence)
                    assert ("As measured" in sentence) == (not hedged and not row["claimed"]), (name, sentence)
        assert told == set(zip(leading["table"], leading["contrast"], strict=True)), name
        assert "over all levels" not in text.partition("People and data quality")[0] or "F" in set(planned["test"]), (
            name
        )
        assert text.count("were ruled out") == leading["ruled_out"].sum(), name


@of_any_study
def test_each_effect_size_follows_from_its_table(study):
    for number in range(len(study.tasks)):
        rows = study.page("manuscript").table("Comparison", "SD", number=number)
        with_d = [row for row in rows if row["SD"] != "–"]
        assert bool(with_d) == (study.contrast != study.score)
        for row in with_d:
            estimate, d = (float(row[name].split()[0]) for name in ("Estimate [95% CI]", "d [95% CI]"))
            assert estimate / float(row["SD"]) == pytest.approx(d, rel=0.01, abs=0.006 + 0.005 / float(row["SD"])), row


@of_any_study
def test_a_follow_up_shows_its_baseline_and_each_visits_scores(study):
    page, visits = study.page("manuscript"), range(1, study.choices["visits"] + 1)
    if study.contrast.endswith("visit"):
        shown = {row["Visit"] for row in page.table("Visit", "SD")}
        stopped = study.choices["mishap"] == "a group stops early"
        assert {f"visit {visit}" for visit in visits[: 2 if stopped else None]} <= shown
    if study.contrast == "group:visit" and study.choices["groups"] == "two at random" and len(visits) == 2:
        (test,) = page.table("Comparison", "SD")
        assert test["Comparison"].endswith(" at visit 2, given visit 1")
        first, second = (row["Mean [95% CI]"] for row in page.table("Visit", "SD") if row["Visit"] == "visit 2")
        estimate, first, second = (float(cell.split()[0]) for cell in (test["Estimate [95% CI]"], first, second))
        assert estimate == pytest.approx(first - second, abs=0.016)
    if study.choices["source"] != "export" and "judgement" in study.tasks:
        labels = [row["Participants"] for row in page.table("Participants") if "mean (SD)" in row["Participants"]]
        when = [f", visit {visit}" if len(visits) > 1 else "" for visit in visits]
        expected = [f"Valence at the start of the task{one}: mean (SD)" for one in when]
        assert [label for label in labels if label.startswith("Valence")] == expected


@of_any_study
def test_no_name_of_a_setting_or_a_column_shows_in_the_manuscript(study):
    text = study.page("manuscript").text
    for equation in re.findall(r'equation="(.*)"', MODELS.read_text("utf-8")):  # as their author wrote them
        text = text.replace(plain(equation), "")
    of_own_models = r"net_bias|stake_weight" if study.own_models else "^$"
    assert not re.findall(
        r"\S*[a-z]_[a-z]\S*|\S*\.toml|\b(?:belief|judgement)\.[a-z]\S*", re.sub(of_own_models, "", text)
    )


@of_any_study
def test_no_caution_is_about_something_that_we_wrote_ourselves(study):
    of_ours = (
        r"column|Passed over|--[a-z]|protocol differs|has IDs|not those of the study's plan|cautions? about the data"
    )
    for text in (study.noted["terminal"], study.page("manuscript").text):
        said = re.sub("Pilot runs left out: 1. Add --include-pilots", "", text)
        assert not re.findall(rf"[^.]*(?:{of_ours})[^.]*", said)
    assert ("plan changed" in study.page("manuscript").text) <= (study.choices["mishap"] == "exclusion")
    assert not re.findall(r"! [^!]*(?:damaged|changed|missing|differs)[^!]*", study.noted["status"])


@of_any_study
def test_no_label_leaves_its_figure(study):
    assert study.noted["outside_their_figures"] == []


@of_any_study
def test_the_result_is_the_same_after_status_in_a_moved_folder_and_with_the_arguments_reversed(study):
    first, again = (
        {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.suffix in (".csv", ".html")}
        for folder in (study.home / "first", study.home / "again")
    )
    assert sorted(first) == sorted(again) and [str(name) for name in first if first[name] != again[name]] == []

"""The functions for a notebook take what the commands and the docs say they do."""

import inspect
import re

import pandas as pd
import pytest
import typer.main
from command import valencelab

from valencelab import analysis
from valencelab.analysis import UserError, fit, fit_belief, fit_judgement, power, read_trials, recover, simulate
from valencelab.experiments.cli.analysing import app

PUBLIC = [name for name in dir(analysis) if name != "UserError"]


@pytest.mark.parametrize("name", PUBLIC)
def test_every_argument_is_explicit_and_explained(name):
    member = getattr(analysis, name)
    explained = re.findall(r"^    (\w[\w, ]*):", inspect.getdoc(member).partition("Args:")[2], re.MULTILINE)
    assert sorted(", ".join(explained).split(", ")) == sorted(inspect.signature(member).parameters)


@pytest.mark.parametrize("function", [fit, simulate, recover, power])
def test_each_option_of_a_command_is_a_keyword_of_its_function(function):
    command = typer.main.get_command(app).commands[function.__name__]
    options = {one.opts[0].removeprefix("--").replace("-", "_") for one in command.params}
    assert options - set(inspect.signature(function).parameters) == ({"out"} if function is simulate else set())


def test_set_takes_a_dict_or_the_commands_own_words_and_gives_the_commands_trials(tmp_path):
    exact = {"alpha": 0.5, "A": 0.25, "sd_alpha": 0, "sd_A": 0}
    exact |= {"noise_sd": 0, "noise_growth": 0, "rounding": 0, "repeats": 0}
    words = [f"{name}={value}" for name, value in exact.items()]
    trials = simulate("belief", 3, set=exact)
    pd.testing.assert_frame_equal(simulate("belief", 3, set=words), trials)
    valencelab("simulate", "belief", "--participants", 3, "--out", tmp_path / "a.csv", *(f"--set={w}" for w in words))
    assert pd.read_csv(tmp_path / "a.csv")["e2"].tolist() == trials["e2"].tolist()

    plain = trials.query("e1 == ebr")  # where the paper's rule has no personal knowledge to weigh
    rate = (plain["br"] < plain["ebr"]).map({True: 0.75, False: 0.25})
    assert len(plain) > 10
    assert plain["e2"].tolist() == pytest.approx((plain["e1"] + rate * (plain["br"] - plain["e1"])).tolist(), abs=0.5)


def test_the_options_for_another_programs_table_give_the_result_of_a_clean_one(tmp_path):
    clean = simulate("belief", 4).query("session == 'main'")[["participant", "trial", "ebr", "e1", "br", "e2"]]
    theirs = pd.concat([clean.assign(phase="main"), clean.assign(phase="warm-up", e2=50)], ignore_index=True)
    theirs = theirs.rename(columns={"participant": "subject"}).assign(drug=lambda rows: rows["trial"] % 2)
    theirs.loc[0, "e2"] = -9
    theirs["subject"] = theirs["subject"].replace("sim001", "first")
    theirs.to_csv(tmp_path / "a.csv", index=False)
    options = {"column": ["participant=subject"], "where": ["phase=main"], "value": ["subject:first=sim001"]}
    options |= {"missing": [-9], "ignore": ["drug"], "scale": [0, 100]}

    expected = fit_belief(clean.iloc[1:].assign(scale_low=0, scale_high=100))["parameters"]
    pd.testing.assert_frame_equal(fit_belief(theirs, **options)["parameters"], expected)
    pd.testing.assert_frame_equal(fit_belief(read_trials(tmp_path / "a.csv", **options))["parameters"], expected)
    written = fit(tmp_path / "a.csv", tmp_path / "out", **options).tables["belief_parameters"]
    pd.testing.assert_frame_equal(written, expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit("a.csv", "out", contrats="group"), "fit has no keyword 'contrats'. Did you mean 'contrast'?"),
        (lambda: read_trials("a.csv", wehre=[]), "read_trials has no keyword 'wehre'. Did you mean 'where'?"),
        (lambda: fit_belief(pd.DataFrame(), ajust=[]), "fit_belief has no keyword 'ajust'. Did you mean 'adjust'?"),
        (
            lambda: fit_judgement(pd.DataFrame(), missings=[]),
            "fit_judgement has no keyword 'missings'. Did you mean 'missing'?",
        ),
        (lambda: simulate("belief", 1, set=["sd_A"]), "--set sd_A: write it with an equals sign, as in sd_A=0.15."),
        (lambda: simulate("belief", 1, set=["sd_A=0,1"]), "--set needs a number with a decimal point, as sd_A=0.15."),
    ],
)
def test_a_mistyped_keyword_or_value_gets_the_right_spelling(call, message):
    with pytest.raises(UserError) as raised:
        call()
    assert str(raised.value) == message

"""What a study's report says about one cohort of the belief task, below its findings."""

import numpy as np
import pandas as pd

from ..rendering import words
from ..rendering.document import Block, Caution, Figure, Section, Table
from ..rendering.words import estimate, number, plain_table, tests_table
from ..task import Described
from . import figures
from .adjusted_results import POPULATION_SCALE, RAW, AdjustedResults
from .artefact import MEASURES, NULLS
from .classic_results import ClassicResults
from .methods import cautions_for, moves
from .paper_results import PaperResults

_QUALITY = {
    **{"participant": "Person", "group": "Group", "trials": "Trials", "missing": "Missing", "no_error": "EE = 0"},
    **{"outliers": "Outliers", "good": "Good", "bad": "Bad", "flags": "Flags"},
}
_BARS = "Dots are people; bars are 95% intervals of the mean."


def describe(results: AdjustedResults, stem: str) -> Described:
    """`stem` begins the name of each figure's file."""
    cohort = results.cohort
    good, bad = (float(pd.Series(means).mean()) for means in results.by_news[RAW])
    caption = (
        "Observed against predicted updates, in sixths of the trials. Where a line misses the dots on one kind of "
        "news, that model has left something out. The gap between the adjusted model's two lines is the asymmetry."
    )
    fit = [
        f"{words.people(len(cohort.people))} moved their estimates by {moves(good, bad)}.",
        Figure(f"{stem}_predictions", figures.predictions(results), caption),
    ]
    sections = [Section("The models against the data", fit), _populations(results)]
    cautions = cautions_for(results, np.ones(len(cohort.people), bool))
    if isinstance(results, ClassicResults):
        sections += _classic(results)
        ours = results.blind.iloc[-1]
        cautions.append(
            "There is no eBR, so news is measured against the first estimate. On these trials, learners who ignore "
            f"valence but have private knowledge would give an A of {number(ours['blind_lower'], 3)} to "
            f"{number(ours['blind_upper'], 3)}. The design cannot tell an asymmetry in that range from none."
        )
    elif isinstance(results, PaperResults):
        sections += _paper(results, stem)
    people = plain_table(cohort.quality.reset_index(), _QUALITY)
    return Described(cautions, [], [*sections, Section("Trials and flags for each person", [people])])


def _populations(results: AdjustedResults) -> Section:
    table = results.populations.dropna()
    text = (
        "Choosing a model for each person misses a small asymmetry that many share. So three models of the whole "
        "population are compared, on the adjusted A. They describe, and claim nothing."
    )
    headings = {"model": "The asymmetry is", "log_evidence": "Log evidence", "probability": "Probability"}
    caption = f"With equal odds beforehand, and priors of SD {POPULATION_SCALE} on the mean and on the spread of A."
    shown = table.assign(model=table["model"].replace("mean not zero", "not zero on average"))
    shown = shown.replace("varies round zero", "different in each person, round a mean of zero")
    return Section("Is there an asymmetry? Three populations", [text, plain_table(shown, headings, caption)])


def _classic(results: ClassicResults) -> list[Section]:
    rows = [
        {
            "Measure": row["measure"],
            "Observed": estimate(row["estimate"], row["lower"], row["upper"]),
            "Learners who ignore valence": f"{number(row['blind_lower'], 3)} to {number(row['blind_upper'], 3)}",
        }
        for row in results.blind.to_dict("records")
    ]
    text = (
        "A learner who ignores valence, but knows something about their own risk, shows an asymmetry on these "
        "measures (Shah et al. 2016). Each is set beside the range that such learners give on the same trials. The "
        "tests against zero below are the literature's own, and decide no claim."
    )
    regression = tests_table(results.tests[results.tests["section"] == "regression"])
    return [Section("The classic measures", [text, Table(rows), _table_1(results), regression])]


def _paper(results: PaperResults, stem: str) -> list[Section]:
    def tests(*sections: str, caption: str = "") -> Table:
        return tests_table(results.tests[results.tests["section"].isin(sections)], caption)

    first = "These are the analyses of Kuzmanovic and Rigoux (2017), to compare with theirs. They decide no claim."
    regressions = "Each person's regression of the update on the news. Positive: more after good news."
    selection = (
        "Above: the probability that each model describes each person. Below: each model's frequency in the "
        "population, with its SD; the dashed line is chance. A name lists the free parameters."
    )
    blind = (
        "Learners who ignore valence show an asymmetry of their own, so zero is not a safe null. Each person is "
        "matched by a Bayesian and a reinforcement learner who ignore it, run on that person's own trials. People who "
        "move towards the rate itself get past this check, which is why claims rest on the adjusted model."
    )
    no_test_of_w = (
        "W is not tested against 0 in the paper's models: an answer near an end of the scale cannot move far, which "
        "by itself gives a W above 0. The adjusted model knows the ends, and its test stands in the table."
    )
    sections: dict[str, list[Block]] = {
        "tests of the asymmetry, and Table 1": [first, tests("main"), _table_1(results)],
        "actual and Bayesian updates": [
            Figure(f"{stem}_updates", figures.updates(results), f"Updates against the Bayesian benchmark. {_BARS}"),
            tests("bayesian"),
            tests("regression", caption=regressions),
        ],
        "model comparison": [
            _comparison_finding(results),
            Figure(f"{stem}_comparisons", figures.comparisons(results), selection),
            _comparison_table(results),
        ],
        "parameters": [
            Figure(f"{stem}_parameters", figures.parameters(results), f"Estimates of m2. {_BARS}"),
            tests("parameters", "correlation"),
            no_test_of_w,
            *map(Caution, _unconverged(results)),
        ],
        "m2's asymmetry against two blind learners": [
            blind,
            Figure(
                f"{stem}_artefact", figures.artefact(results), "Each mean asymmetry beside two blind distributions."
            ),
            _artefact_table(results.artefact_table),
        ],
    }
    return [Section(f"The paper's analysis: {title}", blocks) for title, blocks in sections.items()]


def _unconverged(results: PaperResults) -> list[str]:
    names = np.array(results.cohort.people)
    failed = {model: ~results.fits[model].converged for model in results.fits.models}
    return [f"{model} has not converged for {words.listed(names[who])}." for model, who in failed.items() if who.any()]


def _comparison_finding(results: PaperResults) -> str:
    def winner(comparison: str) -> str:
        found = results.selections[comparison]
        best = int(found.frequency.argmax())
        clear = "" if found.protected_exceedance[best] >= 0.95 else ", so no clear winner"
        return (
            f"{results.comparisons[comparison][best]} is the most frequent (frequency {found.frequency[best]:.2f}, "
            f"protected exceedance {found.protected_exceedance[best]:.2f}{clear})"
        )

    text = f"Between the paper's two final models, {winner('m2_vs_bayes')}. Among versions of m2, {winner('m2')}."
    if "A" not in results.fits.models[results.comparisons["m2"][results.selections["m2"].frequency.argmax()]].priors:
        text += (
            " That is no evidence that the mean asymmetry is zero: for one person, the wide prior on A costs more "
            "than a small asymmetry earns."
        )
    return text


def _table_1(results: AdjustedResults) -> Table:
    rows = []
    tests = tests_table(results.tests[results.tests["section"] == "table 1"]).rows
    for test, pair in zip(tests, results.by_news.values(), strict=True):
        good, bad = (f"{number(values.mean())} ({number(values.std())})" for values in map(pd.Series, pair))
        means = {"Measure": test["Measure"], "Good news": good, "Bad news": bad, "Good − bad": test["Estimate"]}
        rows.append(means | {heading: test[heading] for heading in ("Test", "p", "Effect size")})
    return Table(rows, "Means (SD) over people, with paired tests.")


def _artefact_table(table: pd.DataFrame) -> Table:
    return Table(
        [
            {
                "Measure": MEASURES[row["measure"]],
                "People": "all" if row["sample"] == "all" else "not flagged",
                "Observed": number(row["observed"], 3),
                "Blind learner": f"{NULLS[row['blind_model']]} ({row['blind_model']})",
                "Its mean [middle 95%]": estimate(row["blind_mean"], row["blind_lower"], row["blind_upper"]),
                "p": words.p_value(row["p"]),
            }
            for row in table.to_dict("records")
        ]
    )


def _comparison_table(results: PaperResults) -> Table:
    flagged, rows = results.cohort.flagged, []
    for name, found in results.selections.items():
        shown = {"Frequency": found.frequency, "Protected exceedance": found.protected_exceedance}
        if flagged.any() and not flagged.all():
            others = results.selection(name, ~flagged)
            shown |= {"Frequency, not flagged": others.frequency, "Protected, not flagged": others.protected_exceedance}
        for index, model in enumerate(results.comparisons[name]):
            labels = {"Comparison": figures.TITLES[name], "Model": model}
            rows.append(labels | {column: number(values[index], 3) for column, values in shown.items()})
    return Table(rows)

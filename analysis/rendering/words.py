"""Numbers and test results as a reader sees them."""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .document import Table


def number(value: float, decimals: int = 2) -> str:
    if not math.isfinite(value):
        return "–"
    text = f"{value:.1e}" if abs(value) >= 1e6 else f"{round(float(value), decimals) + 0.0:.{decimals}f}"
    return text.replace("-", "−")


def decimals_for(low: float, high: float) -> int:
    """Enough to show the width of an interval, and on which side of zero it ends."""
    return 3 if high - low < 0.2 or min(abs(low), abs(high)) < 0.005 else 2


def estimate(value: float, low: float, high: float) -> str:
    decimals = decimals_for(low, high)
    interval = f" [{number(low, decimals)}, {number(high, decimals)}]" if math.isfinite(low) else ""
    return number(value, decimals) + interval


def p_value(p: float) -> str:
    if np.isnan(p):
        return "–"
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def p_equals(p: float) -> str:
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"


def count(n: int, one: str, many: str = "") -> str:
    return f"{n:,} {one if n == 1 else many or one + 's'}"


def people(n: int) -> str:
    return count(n, "person", "people")


def who(ids: Collection[str], named: bool) -> str:
    """The report names people. A manuscript only counts them."""
    if not named:
        return people(len(ids))
    return listed(ids) if len(ids) == 1 else f"{people(len(ids))} ({listed(ids, 30)})"


def listed(names: Iterable[object], most: int = 8) -> str:
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def statistic(test: Mapping[Any, Any]) -> str:
    if test["test"] == "none":
        return "–"
    if np.isnan(test["p"]):
        return "too few people, or no spread"
    if test["test"] == "sign":
        return f"sign: {test['statistic']:.0f} of {test['n']} above"
    if test["test"] == "permutation":
        return f"permuted t = {number(test['statistic'])}"
    if test["test"] == "F":
        return f"F({test['df_tested']:g}, {round(test['df'], 1):g}) = {number(test['statistic'])}"
    return f"{'χ²' if test['test'] == 'Friedman' else 't'}({round(test['df'], 1):g}) = {number(test['statistic'])}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def tests_table(tests: pd.DataFrame, caption: str = "", folded: bool = False) -> Table:
    """The papers' tests, or rows of the contrast step."""
    rows = []
    for test in tests.to_dict("records"):
        effect = estimate(test["effect_size"], test["effect_lower"], test["effect_upper"])
        row = {"Measure": test.get("measure", test.get("outcome")), "Comparison": test["comparison"]}
        if "contrast" in test:
            row["Comparison"] = ": ".join(filter(None, [test["contrast"].replace(":", " × "), test["comparison"]]))
        if "sample" in test and tests["sample"].nunique() > 1:
            row["People"] = "all" if test["sample"] == "all" else "not flagged"
        row |= {"n": test["n"], "Estimate": estimate(test["estimate"], test["lower"], test["upper"])}
        row |= {"Test": statistic(test), "p": p_value(test["p"])}
        if not tests["p"].equals(tests["p_corrected"]):
            row["Holm p"] = p_value(test["p_corrected"])
        row["Effect size"] = f"{test['effect']} = {effect}" if test["effect"] else ""
        if "claimed" in test:
            row["Claimed"] = "yes" if test["claimed"] else "no"
        rows.append(row)
    return Table(rows, caption, folded)


def plain_table(table: pd.DataFrame, headings: Mapping[str, str], caption: str = "", folded: bool = False) -> Table:
    """These columns under these headings. A column with nothing in it is left out."""
    shown = table[list(headings)].copy()
    for name in shown.select_dtypes("float"):
        shown[name] = shown[name].map(p_value if name == "p" or str(name).startswith("p_") else number)
    shown = shown.loc[:, ~shown.isin(["", "–"]).all()]
    rows: Any = shown.rename(columns=dict(headings)).to_dict("records")
    return Table(rows, caption, folded)

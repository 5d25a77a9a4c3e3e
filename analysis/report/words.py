"""Numbers and test results as a reader sees them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .document import Table

LEVEL = 0.05


def number(value: float, decimals: int = 2) -> str:
    if not np.isfinite(value):
        return "–"
    text = f"{value:.1e}" if abs(value) >= 1e6 else f"{round(value, decimals) + 0.0:.{decimals}f}"
    return text.replace("-", "−")


def decimals_for(low: float, high: float) -> int:
    """Enough to show the width of an interval, and on which side of zero it ends."""
    return 3 if high - low < 0.2 or min(abs(low), abs(high)) < 0.005 else 2


def estimate(value: float, low: float, high: float) -> str:
    decimals = decimals_for(low, high)
    interval = f" [{number(low, decimals)}, {number(high, decimals)}]" if np.isfinite(low) else ""
    return number(value, decimals) + interval


def p_value(p: float) -> str:
    return "–" if np.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def p_equals(p: float) -> str:
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"


def count(n: int, one: str, many: str = "") -> str:
    return f"{n:,} {one if n == 1 else many or one + 's'}"


def people(n: int) -> str:
    return count(n, "person", "people")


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
    return f"{'χ²' if test['test'] == 'Friedman' else 't'}({round(test['df'], 1):g}) = {number(test['statistic'])}"


def outcome(test: Mapping[Any, Any]) -> str:
    """A test inside a sentence."""
    value = estimate(test["estimate"], test["lower"], test["upper"])
    if np.isnan(test["estimate"]):
        return "unknown, for want of data"
    if np.isnan(test["p"]):
        return value if test["test"] == "none" else f"{value}, which cannot be tested ({statistic(test)})"
    corrected = " after Holm's correction (the interval has none)" if test["p_corrected"] != test["p"] else ""
    size = f"{test['effect']} = {number(test['effect_size'])}"
    return f"{value}, {statistic(test)}, {p_equals(test['p_corrected'])}{corrected}, {size}"


def verdict(test: Mapping[Any, Any], found: str, not_found: str) -> str:
    return "" if np.isnan(test["p"]) else f": {found if test['p_corrected'] < LEVEL else not_found}"


def tests_table(tests: pd.DataFrame, caption: str = "", folded: bool = False) -> Table:
    rows = [
        {
            "Measure": test["measure"],
            "Comparison": test["comparison"],
            "People": "all" if test["sample"] == "all" else "not flagged",
            "n": test["n"],
            "Estimate": estimate(test["estimate"], test["lower"], test["upper"]),
            "Test": statistic(test),
            "p": p_value(test["p"]),
            "Holm p": p_value(test["p_corrected"]),
            "Effect size": f"{test['effect']} = " * bool(test["effect"])
            + estimate(test["effect_size"], test["effect_lower"], test["effect_upper"]),
        }
        for test in tests.to_dict("records")
    ]
    idle = ["People"] * bool((tests["sample"] == "all").all()) + ["Holm p"] * tests["p"].equals(tests["p_corrected"])
    return Table(pd.DataFrame(rows).drop(columns=idle, errors="ignore"), caption, folded)


def plain_table(table: pd.DataFrame, headings: Mapping[str, str], caption: str = "", folded: bool = False) -> Table:
    """These columns under these headings. A column with nothing in it is left out."""
    shown = table[list(headings)].copy()
    for name in shown.select_dtypes("float"):
        shown[name] = shown[name].map(p_value if name == "p" or str(name).startswith("p_") else number)
    shown = shown.loc[:, ~shown.isin(["", "–"]).all()]
    return Table(shown.rename(columns=dict(headings)), caption, folded)

"""Numbers, lists and tables as a reader sees them. Templates have each function here as a filter."""

import base64
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from markupsafe import Markup, escape

NOTHING = "–"


def number(value: float, decimals: int = 2) -> str:
    """Format a number with a true minus sign, or as a dash if it could not be computed."""
    if not math.isfinite(value):
        return NOTHING
    if abs(value) >= 1e6:
        return minus(f"{value:.1e}")
    return minus(f"{round(float(value), decimals) + 0.0:.{decimals}f}")


def figures(value: float, count: int) -> str:
    """Format a number to `count` significant figures, keeping all digits before the decimal point."""
    before_the_point = math.floor(math.log10(abs(value))) + 1 if value and math.isfinite(value) else 1
    return number(value, min(max(count - before_the_point, 0), 6))


def minus(text: str) -> str:
    """Replace hyphens with true minus signs."""
    return text.replace("-", "−")


def short(value: object) -> str:
    """A setting's value, without needless zeros."""
    return f"{value:g}" if isinstance(value, float) else str(value)


def percent(share: float, decimals: int = 0) -> str:
    """Format a share as a percentage: 0.25 as 25%."""
    return f"{share:.{decimals}%}"


def interval(value: float, lower: float, upper: float) -> str:
    """Format as 0.31 [0.12, 0.50], with enough decimals to show the width and on which side of zero it ends."""
    narrow = upper - lower < 0.2 or min(abs(lower), abs(upper)) < 0.005
    decimals = 3 if narrow else 2
    if not math.isfinite(lower):
        return number(value, decimals)
    return f"{number(value, decimals)} [{number(lower, decimals)}, {number(upper, decimals)}]"


def estimate(result: Any) -> str:
    """Format a record or a row that has `estimate`, `lower` and `upper` as an `interval`."""
    values = result if isinstance(result, Mapping) else vars(result)
    return interval(values["estimate"], values["lower"], values["upper"])


def p_value(p: float) -> str:
    """Format a p value for a table's cell, as "0.042" or "< 0.001"."""
    if math.isnan(p):
        return NOTHING
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def p_equals(p: float) -> str:
    """Format a p value for a sentence, as "p = 0.042" or "p < 0.001"."""
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"


def apa(text: object) -> Markup:
    """Our statistics as the APA sets them: symbols in italics, no zero before a p, and "95% CI" before an interval."""
    markup = str(escape(text))
    markup = re.sub(r"\b([pr] (?:=|&lt;) −?)0\.", r"\1.", markup)
    markup = re.sub(r"(?<=\d) \[(?=−?\d)", ", 95% CI [", markup)
    return Markup(re.sub(r"(?<![\w-])([tFpdrnM]|SD)(?=\(\d| = | &lt; )", r"<i>\1</i>", markup))


def natural(value: float, scale: str) -> float:
    """Convert a value from the log or the logit scale to the parameter's own."""
    if scale == "log":
        return math.exp(min(value, 100))
    return 0.5 + 0.5 * math.tanh(value / 2) if scale == "logit" else value


def chance(probit: float) -> float:
    """The probability that has this probit."""
    return 0.5 + 0.5 * math.erf(probit / math.sqrt(2))


def counted(n: int, one: str, many: str = "") -> str:
    """A count with its noun, as in "1 trial" or "1,200 trials"."""
    noun = one if n == 1 else many or f"{one}s"
    return f"{n:,} {noun}"


def thousands(n: int) -> str:
    """Format a count with thousands separators, as 1,200."""
    return f"{n:,}"


def people(n: int) -> str:
    """A count of people, as in "1 person" or "2 people"."""
    return counted(n, "person", "people")


def who(ids: Collection[str], named: bool) -> str:
    """List these people if `named`, as a report does, or only count them, as a manuscript does."""
    if not named:
        return counted(len(ids), "participant")
    if len(ids) == 1:
        return listed(ids)
    return f"{people(len(ids))} ({listed(ids, 30)})"


def listed(names: Iterable[object], most: int = 8) -> str:
    """Join names as "a, b and c". A list of more than `most` ends with how many more there are."""
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"


def either(values: Iterable[object]) -> str:
    """A setting as the runs had it: "80", or "80 or 60" if they differ."""
    return " or ".join(dict.fromkeys(map(short, values)))


def capital(text: str) -> str:
    """Make the first letter a capital, and leave the rest as it is."""
    return text[:1].upper() + text[1:]


def uncapital(text: str) -> str:
    """Make the first letter small, and leave the rest as it is."""
    return text[:1].lower() + text[1:]


def each(items: Iterable[object], macro: Callable[..., str], *arguments: object) -> list[str]:
    """What a macro says of each item."""
    return [macro(item, *arguments).strip() for item in items]


def at(items: Sequence[object], places: Iterable[int]) -> list[object]:
    """The items at these places."""
    return [items[place] for place in places]


def rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """A table's rows, each by column."""
    return table.to_dict("records")


def columns(table: pd.DataFrame, headings: Mapping[str, str]) -> list[dict[Any, Any]]:
    """The rows of these columns, formatted and by heading. A column with nothing in it is left out."""
    shown = table[list(headings)].copy()
    for name in shown.select_dtypes("float"):
        is_p = name == "p" or str(name).startswith("p_")
        shown[name] = shown[name].map(p_value if is_p else number)
    shown = shown.loc[:, ~shown.isin(["", NOTHING]).all()]
    return rows(shown.rename(columns=dict(headings)))


def data_address(content: str | bytes, kind: str = "svg+xml") -> str:
    """A picture as a data URL, so that a page needs no other file."""
    raw = content.encode() if isinstance(content, str) else content
    return f"data:image/{kind};base64,{base64.b64encode(raw).decode()}"


def for_xml(text: str) -> str:
    """Remove the characters that XML cannot hold. A user's label could have one."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "", text)

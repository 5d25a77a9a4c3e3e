"""The sentences that both tasks' reports share."""

import pandas as pd

from ..testing import MOST_GROUPS, group_names
from . import words
from .document import Block, Caution


def primary_findings(tests: pd.DataFrame, meaning: str, label: str) -> list[str]:
    """The primary outcome against its null, between groups and between visits, and without the flagged people."""
    primary = tests[tests["section"].isin(["primary", "primary groups"])]
    everyone = primary[primary["sample"] == "all"].to_dict("records")
    measure, null = everyone[0]["measure"], everyone[0]["comparison"].removeprefix("mean against ")
    verdict = words.verdict(everyone[0], f"it differs from {null}", f"no clear difference from {null}")
    findings = [f"{label}: {measure} ({meaning}). Its mean is {words.outcome(everyone[0])}{verdict}."]
    for test in everyone[1:]:
        verdict = words.verdict(
            test, "the groups differ", "no clear difference, which does not show that they are equal"
        )
        findings.append(f"Between groups ({test['comparison']}) the difference is {words.outcome(test)}{verdict}.")
    for test in tests[tests["section"] == "visits"].to_dict("records"):
        if test["measure"] == measure:
            verdict = words.verdict(test, "it changed", "no clear change")
            findings.append(
                f"For the {words.people(test['n'])} with both visits, the change ({test['comparison']}) is "
                f"{words.outcome(test)}{verdict}."
            )
        elif test["measure"].startswith(f"{measure}, visit"):
            verdict = words.verdict(test, "the groups changed by different amounts", "no clear difference")
            which = f"{test['measure'].removeprefix(f'{measure}, ')}; {test['comparison']}"
            findings.append(f"The difference between the groups' changes ({which}) is {words.outcome(test)}{verdict}.")
    if others := primary[primary["sample"] != "all"].to_dict("records"):
        told = [
            f"{'the mean' if test['test'] == 't' else test['comparison']} is {words.outcome(test)}" for test in others
        ]
        findings.append(f"Without the flagged people, {'; '.join(told)}.")
    return findings


def flagged_people(quality: pd.DataFrame) -> list[Block]:
    flagged, names = quality[quality["flags"] != ""], group_names(quality["group"].to_numpy())
    blocks: list[Block] = []
    if len(names) > MOST_GROUPS:
        blocks.append(Caution(f"There are {len(names)} groups. At most {MOST_GROUPS} are compared, so none were."))
    elif names:
        sizes = quality["group"].replace("", "no group").value_counts().sort_index()
        blocks.append(f"Groups: {words.listed((f'{name} ({size})' for name, size in sizes.items()), 9)}.")
    if flagged.empty:
        return [*blocks, "Nobody is flagged."]
    without = "; the main results are also given without them" * (len(flagged) < len(quality))
    caption = (
        f"Flagged: {words.people(len(flagged))}. A flag drops nobody{without}. To exclude someone, list them in "
        "study.toml."
    )
    return [*blocks, words.plain_table(flagged.reset_index(), {"participant": "Person", "flags": "Why"}, caption)]

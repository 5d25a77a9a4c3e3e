"""Other programs' files, and a user who does what each refusal says."""

import re
import shlex
from pathlib import Path

import pandas as pd

from valencelab.analysis import UserError, read_trials

CASES = Path(__file__).parents[1] / "analysis" / "cases" / "other_programs"
BELIEF = pd.read_csv(CASES / "clean_belief.csv")
JUDGEMENT = pd.read_csv(CASES / "clean_judgement.csv")
SWAPPED_CHOICES = JUDGEMENT["choice"].map({"REW": "SAFE", "SAFE": "REW"})


def follow(path, *given, choose="", function=read_trials, **keywords):
    """Add the options that each refusal offers, from its line with `choose` if it has one. Returns them too."""
    words = list(given)
    for _ in range(7):
        options = {}
        for name, entry in zip(words[::2], words[1::2], strict=True):
            options.setdefault(name[2:].replace("-", "_"), []).append(entry)
        options |= {name: options[name][-1] for name in ("steps", "from_name") if name in options}
        try:
            return function(path, **options, **keywords), words
        except UserError as error:
            offers = [line for line in str(error).splitlines() if "dd: --" in line]
            assert offers, error
            offer = next((line for line in offers if choose in line), offers[0])
            words += shlex.split(offer.rpartition("dd: ")[2])
    raise AssertionError(f"the advice goes round in circles: {words}")


def follow_recipe(heading):
    manual = (Path(__file__).parents[2] / "docs" / "importing.md").read_text(encoding="utf-8")
    exec(re.search(f"### {heading}.*?```python(.*?)```", manual, re.DOTALL)[1], {})


def assert_same(trials, clean):
    pd.testing.assert_frame_equal(trials[clean.columns], clean, check_dtype=False)

"""The names of a report's files."""

import re

from ...stimuli.basics import derive_seed


def file_name(label: str) -> str:
    """A user's label as part of a file name: safe on every system, and different for different labels."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", label)[:40]
    return plain if plain == label else f"{plain}-{derive_seed(label) % 16**6:06x}"


def person_page(participant: str) -> str:
    """Where a study's fit puts one person's report."""
    return f"people/report_{file_name(participant)}.html"

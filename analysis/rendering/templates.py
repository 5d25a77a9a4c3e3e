"""Filling in the templates. "belief/methods.txt" names the file analysis/belief/templates/methods.txt.

A .txt template holds sentences, as macros that give plain text. Its lines are joined with spaces, except before a
punctuation mark, and a blank line begins a new paragraph. An .html template lays out a page, and escapes all text
that it is given, sentences too.
"""

import inspect
import math
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from ...stimuli.tasks import TASK_NAMES
from ..cautions import Caution
from . import formatting
from .tense import PAST

_ANALYSIS = Path(__file__).parents[1]
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
_BREAK_BEFORE_PUNCTUATION = re.compile(r"\s*\n\s*(?=[,.;:)])|\s+(?=[,.;](?:\s|$))")


def render(name: str, /, **values: object) -> str:
    """The page or picture that this template makes of these values."""
    return _environment(escaping=True).get_template(name).render(**values)


class Sentences:
    """The macros of one .txt template, as functions that give text, and its variables."""

    def __init__(self, name: str) -> None:
        self._module = _environment(escaping=False).get_template(f"{name}.txt").module

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._module, name)
        if not callable(member):
            return member
        return lambda *arguments, **named: "\n\n".join(paragraphs(str(member(*arguments, **named))))


@cache
def sentences(name: str) -> Sentences:
    """The sentences of a template, named without its .txt."""
    return Sentences(name)


def worded(caution: Caution | str, **more: object) -> str:
    """The words for a caution, or for a code that has no values."""
    if isinstance(caution, str):
        caution = Caution(caution)
    folder, macro = caution.code.split(".")
    return getattr(sentences(f"{folder}/cautions"), macro)(**caution.values, **more)


def anonymous(caution: Caution) -> Caution:
    """The caution with a count in the place of each list of `people`, for a manuscript."""

    def counted(people: Any) -> Any:
        if isinstance(people, dict):
            return {key: counted(theirs) for key, theirs in people.items()}
        return people if isinstance(people, int) else [formatting.who(people, named=False)]

    values = {name: counted(value) if name == "people" else value for name, value in caution.values.items()}
    return Caution(caution.code, **values)


def paragraphs(text: str) -> list[str]:
    """The paragraphs of a macro's text, each on one line."""
    joined = (_BREAK_BEFORE_PUNCTUATION.sub("", paragraph) for paragraph in _PARAGRAPH_BREAK.split(text))
    return [" ".join(paragraph.split()) for paragraph in joined if paragraph.strip()]


def load(*folders: str) -> None:
    """Compile these folders' templates now, so that a page which is wanted later follows at once."""
    for folder in folders:
        for path in (_ANALYSIS / folder / "templates").iterdir():
            if path.suffix not in (".txt", ".html", ".svg") or path.name.startswith("."):  # as macOS's .DS_Store
                continue
            _environment(escaping=path.suffix != ".txt").get_template(f"{folder}/{path.name}")


@cache
def _environment(escaping: bool) -> jinja2.Environment:
    folders = {path.parent.name: jinja2.FileSystemLoader(path) for path in _ANALYSIS.glob("*/templates")}
    environment = jinja2.Environment(
        loader=jinja2.PrefixLoader(folders),
        autoescape=escaping,
        undefined=jinja2.StrictUndefined,
        finalize=None if escaping else _stripped,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=jinja2.FileSystemBytecodeCache(pattern=f"valencelab-{version('valencelab')}-{escaping}-%s"),
    )
    environment.filters |= dict(inspect.getmembers(formatting, inspect.isfunction))
    environment.filters |= {"worded": worded, "anonymous": anonymous, "paragraphs": paragraphs}
    environment.tests["finite"] = math.isfinite
    environment.globals |= {"sentences": sentences, "interval": formatting.interval, "version": version, "zip": zip}
    environment.globals |= {"past": PAST, "task_names": TASK_NAMES}
    return environment


def _stripped(value: object) -> object:
    """Strip each text that a template prints, so that one macro can stand in the middle of another's sentence."""
    return value.strip() if isinstance(value, str) else value

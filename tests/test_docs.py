"""The manual's commands and examples run."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
from command import valencelab
from fakes import FakeLab, assistant

from valencelab.analysis.formats.columns import BELIEF, JUDGEMENT
from valencelab.experiments.devices import lab
from valencelab.stimuli.study import Study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = [shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines()]
    return [line[1:] for line in lines if line[0] == "valencelab"]


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_a_pages_commands_run_in_order(page, tmp_path, monkeypatch, size):
    monkeypatch.chdir(tmp_path)
    for command in commands(page):
        hands = assistant([1, 1], [57]) if command[0] == "calibrate" else FakeLab(Study(seed=0), hz=75)
        monkeypatch.setattr(lab, "Lab", lambda hands=hands: hands)
        fewer = ["--studies", "1" if command[0] == "recover" else "2", "--workers", "1"] * (
            command[0] in ("power", "recover")
        )
        done = valencelab(*command, *size(fewer, []))
        assert done.returncode == 0, (command, done.stderr)


def test_the_python_examples_run():
    examples, names = blocks(ROOT / "docs/python.md", "python"), {}
    for example in examples:
        exec(example, names)
    assert "no_stakes" in set(names["evidence"]["model"]) and "fixed_step" in set(names["comparisons"]["model"])


def test_the_example_settings_are_valid():
    (example,) = blocks(ROOT / "docs/settings.md", "toml")
    assert Study.model_validate(tomllib.loads(example)).visits == 2


def test_every_column_is_documented_as_it_is_declared():
    page = (ROOT / "docs/data.md").read_text(encoding="utf-8")
    assert [c.name for c in (*BELIEF, *JUDGEMENT) if f"| `{c.name}` | {c.unit} | {c.meaning} |" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.is_file(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [title.lower().replace("`", "").replace(" ", "-") for title in titles]

"""The words on the screen, looked up by name and filled in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

PLACEHOLDER = re.compile(r"\{(\w*)\}")
Entries = Mapping[str, str | list[str]]


def shipped_texts(language: str) -> list[Path]:
    """The files of our own texts in this language, one from each folder, with the shared texts first."""
    files = Path(__file__).parent.glob(f"*/texts/{language}.toml") if language.isalpha() else []
    return sorted(files, key=lambda path: (path.parts[-3] != "scenes", path))


@dataclass(frozen=True)
class Wording:
    """Texts by dotted name, such as "belief.e1". `values` fills the placeholders common to all texts."""

    entries: Entries
    values: Mapping[str, object] = field(default_factory=dict)

    def __call__(self, name: str, **values: object) -> str:
        return self.each(name, **values)[0]

    def each(self, name: str, **values: object) -> list[str]:
        """The pages or options of a text that is a list."""
        return [self.fill(text, **values) for text in self.written(name)]

    def written(self, name: str) -> list[str]:
        """A text as it stands in its file, with its placeholders unfilled."""
        entry = self.entries[name]
        return [entry] if isinstance(entry, str) else entry

    def fill(self, text: str, **values: object) -> str:
        """Fill in a text's placeholders. An unknown one stays as it is, with its braces."""
        known = {**self.values, **values}
        return PLACEHOLDER.sub(lambda match: str(known.get(match[1], match[0])), text.strip())

    def key(self, name: str) -> str:
        """A key as it is written on the screen."""
        return self(f"key.{name}") if f"key.{name}" in self.entries else name.upper()

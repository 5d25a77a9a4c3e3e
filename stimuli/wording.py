"""The words on the screen, looked up by name and filled in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

SHIPPED = Path(__file__).parent / "texts"
PLACEHOLDER = re.compile(r"\{(\w*)\}")
Entries = Mapping[str, str | list[str]]


@dataclass(frozen=True)
class Wording:
    """`entries` has dotted names such as "belief.ask_e1". `values` fills the placeholders common to all texts."""

    entries: Entries
    values: Mapping[str, object] = field(default_factory=dict)

    def __call__(self, name: str, **values: object) -> str:
        return self.each(name, **values)[0]

    def each(self, name: str, **values: object) -> list[str]:
        """The pages or options of a text that is a list."""
        entry, known = self.entries[name], {**self.values, **values}
        texts = [entry] if isinstance(entry, str) else entry
        return [PLACEHOLDER.sub(lambda found: str(known[found[1]]), text.strip()) for text in texts]

    def key(self, name: str) -> str:
        """A key as it is written on the screen."""
        return self(f"key.{name}") if f"key.{name}" in self.entries else name.upper()

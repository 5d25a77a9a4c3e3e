"""Checksums of a run's CSV, which tell a harmless re-save from a change and show where the change is."""

import hashlib
import zlib
from collections.abc import Mapping

from pydantic import BaseModel

from ..formats.values import value_of

# A spreadsheet turns 007 into 7. These columns are compared with the record itself, and read from it.
LABELS = ("participant", "group", "condition")


class Checksums(BaseModel):
    file: str = ""  # SHA-256 of the header and the saved rows, as we wrote them
    rows: str = ""  # a CRC of each row's values, with spaces between
    columns: dict[str, int] = {}  # the sum of the CRCs of each column's values, each with its trial

    def add(self, cells: Mapping[str, str]) -> str:
        """Add one row to the checksums, and return that row's own checksum."""
        values = {name: value_of(cell) for name, cell in cells.items() if name not in LABELS}
        place = f"{values.get('session')} {values.get('trial')}"
        for name, value in values.items():
            self.columns[name] = (self.columns.get(name, 0) + zlib.crc32(f"{place} {value}".encode())) % 2**32
        own = f"{zlib.crc32(repr(sorted(values.items())).encode()):08x}"
        self.rows = f"{self.rows} {own}".lstrip()
        return own


def sha256(content: bytes | bytearray) -> str:
    return hashlib.sha256(content).hexdigest()

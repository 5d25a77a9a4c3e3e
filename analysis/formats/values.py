"""Telling whether two cells hold the same value. This needs no pandas, so enrolling someone need not wait for it."""


def value_of(cell: str) -> str:
    """A cell's canonical form, which is equal for every way in which a spreadsheet or R writes one value."""
    text = " ".join(cell.split()).lstrip("'").casefold()
    text = {"true": "1", "false": "0", "na": "", "nan": ""}.get(text, text)
    try:
        return f"{float(text.replace(',', '.')) + 0.0:.10g}"
    except ValueError:
        return text

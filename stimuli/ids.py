"""A participant's ID, in the form in which it is compared."""

from typing import Self


class Id(str):
    """An ID that ignores letter case, as file names do on Windows and macOS: Id("P007") == Id("p007").

    Records and tables keep the ID as it was typed. Whatever looks a person up goes through this type.
    """

    __slots__ = ()

    def __new__(cls, typed: str) -> Self:
        return super().__new__(cls, typed.casefold())

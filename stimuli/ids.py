"""A participant's ID, in the form in which it is compared."""

from typing import Self


class Id(str):
    """Letter case does not count, since it does not in file names on Windows and macOS: Id("P007") == Id("p007").

    Records and tables keep the ID as it was typed. Whatever looks a person up goes through this type.
    """

    __slots__ = ()

    def __new__(cls, typed: str) -> Self:
        return super().__new__(cls, typed.casefold())

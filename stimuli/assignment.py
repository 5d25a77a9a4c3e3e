"""Groups crossed with the WIN side and the order of conditions, dealt out in seeded balanced blocks."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, permutations, product
from typing import NamedTuple

from .basics import SIDES, Side, generator


class Cell(NamedTuple):
    """One combination of everything that is dealt out to a person."""

    group: str  # empty in a study without groups
    win_side: Side
    order: tuple[str, ...] = ()  # the condition of each visit

    def condition(self, visit: int) -> str:
        return self.order[visit - 1] if visit <= len(self.order) else ""


def cells(groups: Sequence[str], conditions: Sequence[str] = ()) -> list[Cell]:
    """Every cell of a study with these groups and conditions."""
    return [Cell(*parts) for parts in product(groups or [""], SIDES, _orders(conditions))]


def _orders(conditions: Sequence[str]) -> list[tuple[str, ...]]:
    """A Williams design: each condition comes equally often at each visit, and straight after each other condition.

    For up to three conditions that is every order.
    """
    number = len(conditions)
    if number <= 3:
        return list(permutations(conditions))
    steps = [(visit + 1) // 2 if visit % 2 else -visit // 2 for visit in range(number)]  # 0, 1, -1, 2, -2, ...
    square = [tuple(conditions[(first + step) % number] for step in steps) for first in range(number)]
    if number % 2:  # an odd number needs each order backwards too
        square += [order[::-1] for order in square]
    return square


def places(block: Sequence[Cell], seed: int, returned: Sequence[tuple[int, Cell]] = ()) -> Iterator[tuple[int, Cell]]:
    """An endless list of places, each with the number of its block.

    A block holds every cell once, and any places that were `returned` to it, in a random order.
    """
    for number in count():
        cells = [*block, *(cell for into, cell in returned if into == number)]
        yield from ((number, cells[index]) for index in generator(seed, "assignment", number).permutation(len(cells)))


def next_place(
    block: Sequence[Cell],
    seed: int,
    used: Iterable[Cell],
    group: str | None = None,
    returned: Sequence[tuple[int, Cell]] = (),
) -> tuple[int, Cell]:
    """The first of the `places` that is not `used`, in `group` if given. A freed place still counts as used."""
    counts = Counter(used)
    for number, cell in places(block, seed, returned):
        if counts[cell]:
            counts[cell] -= 1
        elif group is None or cell.group == group:
            return number, cell
    raise AssertionError("the list of places has no end")

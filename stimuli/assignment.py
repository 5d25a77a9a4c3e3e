"""Groups crossed with the WIN side and the order of conditions, dealt out in seeded balanced blocks."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, permutations, product
from typing import NamedTuple

from .basics import SIDES, Side, generator


class Cell(NamedTuple):
    group: str  # empty in a study without groups
    win_side: Side
    order: tuple[str, ...] = ()  # the condition of each visit

    def condition(self, visit: int) -> str:
        return self.order[visit - 1] if visit <= len(self.order) else ""


def cells(groups: Sequence[str], conditions: Sequence[str] = ()) -> list[Cell]:
    """Up to three conditions come in every order, and more in the rows of a Latin square."""
    if len(conditions) <= 3:
        orders = list(permutations(conditions))
    else:
        orders = [(*conditions[first:], *conditions[:first]) for first in range(len(conditions))]
    return [Cell(*parts) for parts in product(groups or [""], SIDES, orders)]


def places(block: Sequence[Cell], seed: int) -> Iterator[Cell]:
    """An endless list in which each block holds every cell once."""
    for number in count():
        yield from (block[index] for index in generator(seed, "assignment", number).permutation(len(block)))


def next_place(block: Sequence[Cell], seed: int, held: Iterable[Cell], group: str | None = None) -> Cell:
    """The first place that nobody holds, so one that was given back is dealt out first."""
    holders = Counter(held)
    for cell in places(block, seed):
        if holders[cell]:
            holders[cell] -= 1
        elif group is None or cell.group == group:
            return cell
    raise AssertionError("the list of places has no end")

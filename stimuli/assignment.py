"""Groups crossed with the WIN side, dealt out in seeded balanced blocks."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, product
from typing import NamedTuple

from .basics import SIDES, Side, generator


class Cell(NamedTuple):
    group: str  # empty in a study without groups
    win_side: Side


def cells(groups: Sequence[str]) -> list[Cell]:
    return [Cell(group, side) for group, side in product(groups or [""], SIDES)]


def places(groups: Sequence[str], seed: int) -> Iterator[Cell]:
    """An endless list in which each block holds every cell once."""
    block = cells(groups)
    for number in count():
        yield from (block[index] for index in generator(seed, "assignment", number).permutation(len(block)))


def next_place(groups: Sequence[str], seed: int, held: Iterable[Cell], group: str | None = None) -> Cell:
    """The first place that nobody holds, so one that was given back is dealt out first."""
    holders = Counter(held)
    for cell in places(groups, seed):
        if holders[cell]:
            holders[cell] -= 1
        elif group is None or cell.group == group:
            return cell
    raise AssertionError("the list of places has no end")

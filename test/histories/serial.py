"""A model of what SERIALIZABLE promises: some order of the transactions explains what each saw."""

import graphlib
from dataclasses import dataclass, field

from .checks import DifferenceError


@dataclass
class Transaction:
    level: str
    began: int  # the step that took its snapshot
    committed: int = 0
    reads: set[int] = field(default_factory=set)  # keys, whether or not a row had them
    writes: list[set[int]] = field(default_factory=lambda: [set()])  # one more at each savepoint

    def written(self) -> set[int]:
        return set().union(*self.writes)


def must_precede(first: Transaction, second: Transaction) -> bool:
    if first.committed < second.began:
        return bool(first.written() & (second.reads | second.written()) or misses(first, second))
    return first is not second and second.committed > first.began and misses(first, second)


def misses(reader: Transaction, writer: Transaction) -> bool:
    return bool(reader.reads & writer.written())


def check_serializable(committed: list[Transaction]) -> None:
    earlier = {b.began: [a.began for a in committed if must_precede(a, b)] for b in committed}
    try:
        graphlib.TopologicalSorter(earlier).prepare()
    except graphlib.CycleError as error:
        raise DifferenceError(f"those begun at steps {error.args[1]} form a cycle") from error

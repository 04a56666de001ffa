"""What the benchmark asks of a system, and how it checks and times an answer."""

import math
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any, Protocol
from uuid import UUID

from database import Row

MIN_RUNS = 3
MAX_RUNS = 501
BUDGET_SECONDS = 1.0
TURNS = 25


class System(Protocol):
    size: int  # bytes, with indexes or maps

    def use_cores(self, cores: int) -> None: ...

    def answer(self, sql: str) -> list[Row]: ...

    def run(self, sql: str) -> object:
        """Plan and execute, and receive the whole result without making Python values of it."""


class Timer:
    """Times a query.  Each run takes the next of the query's texts."""

    def __init__(self, action: Callable[[str], object], texts: Sequence[str]) -> None:
        self.action = action
        self.texts: Iterator[str] = cycle(texts)

    def time_runs(self, least: int, most: int, seconds: float) -> list[float]:
        times: list[float] = []
        deadline = time.perf_counter() + seconds
        while len(times) < least or (len(times) < most and time.perf_counter() < deadline):
            sql = next(self.texts)
            start = time.perf_counter()
            self.action(sql)
            times.append(time.perf_counter() - start)
        return times

    def median_ms(self) -> float:
        return statistics.median(self.time_runs(MIN_RUNS, MAX_RUNS, BUDGET_SECONDS)) * 1000


def median_ms(action: Callable[[str], object], sql: str) -> float:
    return Timer(action, [sql]).median_ms()


def medians_in_turn(timers: Mapping[str, Timer]) -> dict[str, float]:
    """A machine's speed drifts from second to second, which must not favour one of them."""
    times: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(TURNS):
        for name, timer in timers.items():
            times[name] += timer.time_runs(1, MAX_RUNS // TURNS, BUDGET_SECONDS / TURNS)
    return {name: statistics.median(runs) * 1000 for name, runs in times.items()}


def same_value(a: Any, b: Any) -> bool:
    # Float sums depend on the order of addition, and DuckDB's averages are floats.
    if a is not None and b is not None and (isinstance(a, float) or isinstance(b, float)):
        return math.isclose(a, b, rel_tol=1e-9)
    return bool(a == b)


def same_answer(sql: str, actual: list[Row], expected: list[Row]) -> bool:
    def canonical(rows: list[Row]) -> list[Row]:
        rows = [tuple(str(v) if isinstance(v, UUID) else v for v in row) for row in rows]
        # The order within a percentile says nothing of the order of the rows.
        if "ORDER BY" not in sql.replace("WITHIN GROUP (ORDER BY", ""):
            rows.sort(key=lambda row: [(v is None, v) for v in row])
        return rows

    return len(actual) == len(expected) and all(
        len(a) == len(b) and all(map(same_value, a, b))
        for a, b in zip(canonical(actual), canonical(expected), strict=True)
    )

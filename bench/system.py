"""What the benchmark asks of a system, and how it checks and times an answer."""

import math
import statistics
import time
from collections.abc import Callable
from typing import Any, Protocol
from uuid import UUID

from database import Row

MIN_RUNS = 3
MAX_RUNS = 501
BUDGET_SECONDS = 1.0


class System(Protocol):
    size: int  # bytes, with indexes or maps

    def use_cores(self, cores: int) -> None: ...

    def answer(self, sql: str) -> list[Row]: ...

    def run(self, sql: str) -> object:
        """Plan and execute, and receive the whole result without making Python values of it."""


def median_ms(action: Callable[[str], object], sql: str) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + BUDGET_SECONDS
    while len(times) < MIN_RUNS or (len(times) < MAX_RUNS and time.perf_counter() < deadline):
        start = time.perf_counter()
        action(sql)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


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

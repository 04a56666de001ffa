"""New values for the lookups, so that no run finds the pages of an earlier one in a cache."""

import random
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from uuid import UUID

from database import Connection, Row, value
from system import MAX_RUNS

# A system is timed alone, and then in turn with the others.
TEXTS = 2 * MAX_RUNS + 1

A_UUID = r"[0-9a-f]{8}-[0-9a-f-]{27}"
A_RANGE = r"ts >= '(.*?)' AND ts < '(.*?)'"
INCIDENTS = 20


def sample(heap: Connection, table: str, columns: str, count: int, seed: int) -> list[Row]:
    """Rows from all over a table whose ids run from one."""
    rows = value(heap, f"SELECT max(id) FROM {table}")
    ids = random.Random(seed).choices(range(1, rows + 1), k=count)
    return heap.execute(
        f"SELECT {columns} FROM unnest(%s) WITH ORDINALITY u(id, n) JOIN {table} USING (id)"
        " ORDER BY n",
        [ids],
    ).fetchall()


def around(sql: str, moment: datetime) -> str:
    """Move the query's range of time so that it holds the moment."""

    def move(match: re.Match[str]) -> str:
        start, end = map(datetime.fromisoformat, match.groups())
        unit = min(end - start, timedelta(days=1))
        shift = (moment - start) // unit * unit
        return f"ts >= '{start + shift}' AND ts < '{end + shift}'"

    return re.sub(A_RANGE, move, sql)


def vary_events(heap: Connection, queries: dict[str, str], seed: int) -> dict[str, list[str]]:
    generator = random.Random(seed)
    rows = iter(sample(heap, "events", "trace_id, user_id, tenant_id, ts", 40 * TEXTS, seed))

    def with_traces(sql: str) -> str:
        return re.sub(A_UUID, lambda _: str(next(rows)[0]), sql)

    def with_absent_trace(sql: str) -> str:
        return re.sub(A_UUID, str(UUID(int=generator.getrandbits(128))), sql)

    def with_incidents(sql: str) -> str:
        values = ", ".join(f"({n}, '{next(rows)[0]}'::uuid)" for n in range(INCIDENTS))
        return re.sub(r"VALUES .*::uuid\)", f"VALUES {values}", sql)

    def with_row(sql: str) -> str:
        _, user, tenant, moment = next(rows)
        sql = re.sub(r"user_id = \d+", f"user_id = {user}", sql)
        return around(re.sub(r"tenant_id = \d+", f"tenant_id = {tenant}", sql), moment)

    ways: dict[str, Callable[[str], str]] = {
        "needle/trace": with_traces,
        "needle/in_list": with_traces,
        "needle/absent": with_absent_trace,
        "needle/join": with_incidents,
        "needle/user_week": with_row,
        "range/minute": with_row,
        "range/day": with_row,
        "range/latest": with_row,
    }
    return {name: [way(queries[name]) for _ in range(TEXTS)] for name, way in ways.items()}


def vary_documents(heap: Connection, queries: dict[str, str], seed: int) -> dict[str, list[str]]:
    requests = sample(heap, "documents", "doc ->> 'request_id'", TEXTS, seed)
    return {"json/needle": [re.sub(A_UUID, id_, queries["json/needle"]) for (id_,) in requests]}

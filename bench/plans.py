"""How good the planner's choices are, under PostgreSQL's default settings.

Each query runs as planned, and then with one kind of plan after another turned off.  A second
table shows what an ordered scan costs when it is forced on queries that it does not suit.
"""

from fnmatch import fnmatch
from itertools import pairwise
from math import inf
from pathlib import Path

import psycopg

import zoned
from database import Connection, Row, connect, create_database, progress, value
from report import number, table
from system import median_ms, same_answer
from workload import SQL, create_generator, events, read_queries

DATABASE = "plans"
PARTITIONS = 24
ROWS = 6_000_000

# Undoes what postgresql.conf changes.
DEFAULTS = "SET work_mem = '4MB'; SET jit = on; SET max_parallel_workers_per_gather = 2"

ALTERNATIVES = {
    "no nested loop": ["enable_nestloop"],
    "no hash join": ["enable_hashjoin"],
    "no merge join": ["enable_mergejoin"],
    "only nested loop": ["enable_hashjoin", "enable_mergejoin"],
    "no ordered scan": ["zoned_fdw.enable_ordered_scan"],
    "no sort": ["enable_sort"],
    "no aggregating": ["zoned_fdw.enable_aggregate"],
    "no pruning": ["zoned_fdw.enable_pruning"],
}

# An alternative that takes this many times as long as the chosen plan is not waited for.
PATIENCE = 3

# Their keys' bounds rule out nothing.  Those without a LIMIT are made to expect few rows.
UNSUITED = {
    "scattered key": "SELECT id FROM one_file ORDER BY duration_ms, id",
    "few values": "SELECT id FROM one_file ORDER BY level, id",
    "string key": "SELECT id FROM one_file ORDER BY url",
    "collated key": "SELECT id FROM one_file ORDER BY title",
    "numeric key": "SELECT id FROM one_file ORDER BY amount DESC NULLS LAST",
    "wide rows": "SELECT * FROM one_file ORDER BY tenant_id",
    "rare rows": "SELECT id FROM one_file WHERE url LIKE '%/4242%' ORDER BY duration_ms",
    "dear condition": "SELECT id FROM one_file WHERE message ~ 'key item:4.2' ORDER BY duration_ms",
    "sub-select": "SELECT * FROM one_file WHERE user_id IN (SELECT n FROM outages) OR id = 5"
    " ORDER BY duration_ms LIMIT 1000",
    "LIMIT 10": "SELECT id FROM one_file ORDER BY level, id DESC LIMIT 10",
    "LIMIT 20,000": "SELECT id FROM one_file ORDER BY tenant_id, id DESC LIMIT 20000",
    "LIMIT 300,000": "SELECT id FROM one_file ORDER BY duration_ms, id LIMIT 300000",
}
UNSUITED_ROWS = 2_000_000
ICU = '"en-x-icu"'


def load(connection: Connection, directory: Path) -> None:
    """Spread the log over two years, and write a file for each month with the default maps."""
    progress("plans: loading")
    with connection.transaction():
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        create_generator(connection)
        connection.execute(f"SET LOCAL bench.rows = {ROWS}")
        connection.execute((SQL / "accounts.sql").read_text())
        connection.execute(f"CREATE TABLE source AS SELECT * FROM make_events({ROWS})")
        connection.execute(
            "CREATE VIEW stretched AS SELECT id, timestamptz '2025-01-01 00:00+00'"
            " + (ts - '2026-01-01 00:00+00') * %s AS ts, tenant_id, user_id, trace_id, service,"
            " level, status, duration_ms, amount, url, message FROM source",
            [730 * 86400 * 4 / ROWS],
        )
        connection.execute("CREATE EXTENSION zoned_fdw")
        for month, (start, end) in enumerate(month_bounds()):
            query = f"SELECT * FROM stretched WHERE ts >= '{start}' AND ts < '{end}'"
            write(connection, month_file(directory, month), query)
        query = f"SELECT *, message COLLATE {ICU} AS title FROM source WHERE id <= {UNSUITED_ROWS}"
        write(connection, directory / "plans_one.zoned", query)
        connection.execute("DROP TABLE source CASCADE")
    connection.execute("VACUUM FREEZE")


def write(connection: Connection, file: Path, query: str) -> None:
    connection.execute("SELECT zoned_write(%s, %s, overwrite => true)", [str(file), query])


def month_file(directory: Path, month: int) -> Path:
    return directory / f"plans_{month:02}.zoned"


def month_bounds() -> list[tuple[str, str]]:
    starts = [f"{2025 + m // 12}-{1 + m % 12:02}-01 00:00+00" for m in range(PARTITIONS + 1)]
    return list(pairwise(starts))


def declare(connection: Connection, directory: Path) -> None:
    """The parent is not analyzed, since autovacuum would not do it either."""
    columns = events(ROWS, 0).columns
    connection.execute("DROP TABLE IF EXISTS events")
    connection.execute(f"CREATE TABLE events ({columns}) PARTITION BY RANGE (ts)")
    for month, (start, end) in enumerate(month_bounds()):
        connection.execute(
            f"CREATE FOREIGN TABLE events_{month:02} PARTITION OF events"
            " FOR VALUES FROM (%s) TO (%s) SERVER zoned OPTIONS (file %s)",
            [start, end, str(month_file(directory, month))],
        )
    connection.execute(
        f"CREATE FOREIGN TABLE one_file ({columns}, title text COLLATE {ICU})"
        " SERVER zoned OPTIONS (file %s)",
        [str(directory / "plans_one.zoned")],
    )


def time_alternatives(connection: Connection, sql: str) -> dict[str, float]:
    """Milliseconds for the chosen plan, and for each different one.  All must give one answer."""
    times: dict[str, float] = {}
    plans: list[list[Row]] = []
    expected = connection.execute(sql).fetchall()

    for name, switches in {"chosen": [], **ALTERNATIVES}.items():
        try:
            with connection.transaction():
                for switch in switches:
                    connection.execute(f"SET LOCAL {switch} = off")
                plan = connection.execute(f"EXPLAIN (COSTS OFF) {sql}").fetchall()
                if plan in plans:
                    continue
                plans.append(plan)
                if times:
                    patience = int(PATIENCE * times["chosen"]) + 100
                    connection.execute(f"SET LOCAL statement_timeout = {patience}")
                if not same_answer(sql, connection.execute(sql).fetchall(), expected):
                    raise RuntimeError(f"the answer differs with {name}: {sql}")
                times[name] = median_ms(connection.execute, sql)
        except psycopg.errors.QueryCanceled:
            times[name] = inf
    return times


def choice_row(name: str, times: dict[str, float]) -> list[str]:
    others = {other: ms for other, ms in times.items() if other != "chosen" and ms < inf}
    rival = min(others, key=others.__getitem__, default=None)
    ratio = times["chosen"] / min(times.values())
    return [
        name,
        number(times["chosen"]),
        number(others[rival]) if rival else "",
        rival or "",
        f"{ratio:.2f}",
    ]


def time_cursor(connection: Connection, sql: str, is_ordered: bool) -> float:
    def read_all(query: str) -> None:
        connection.execute(f"DECLARE c NO SCROLL CURSOR FOR {query}; MOVE ALL c; CLOSE c")

    with connection.transaction():
        switch = "enable_sort" if is_ordered else "zoned_fdw.enable_ordered_scan"
        connection.execute(f"SET LOCAL {switch} = off")
        connection.execute("SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0")

        # This limit is none, but neither the planner nor the scan can know that.
        if "LIMIT" not in sql:
            sql += " LIMIT nullif(random() * 0, 0)::int"
        plan = str(connection.execute(f"EXPLAIN {sql}").fetchall())
        if ("Zone Order" in plan) != is_ordered:
            raise RuntimeError(f"could not force the plan of: {sql}")
        return median_ms(read_all, sql)


def plan_choice(patterns: list[str], directory: Path) -> str:
    def is_wanted(name: str) -> bool:
        return any(fnmatch(name, pattern) for pattern in patterns)

    create_database(DATABASE)
    with connect(DATABASE) as connection:
        if value(connection, "SELECT to_regclass('accounts') IS NULL"):
            load(connection, directory)
        zoned.install(DATABASE)
        declare(connection, directory)
        connection.execute(DEFAULTS)

        choices = {}
        for name, sql in read_queries("plans.sql").items():
            if is_wanted(name):
                choices[name] = time_alternatives(connection, sql)
                progress(f"{name}: {number(choices[name]['chosen'])} ms")
        forced = {
            name: (time_cursor(connection, sql, True), time_cursor(connection, sql, False))
            for name, sql in UNSUITED.items()
            if is_wanted(f"forced/{name}")
        }

    return "\n\n".join(
        [
            f"### Plan choice, {ROWS:,} rows in {PARTITIONS} partitions",
            table(
                ["ms", "chosen", "next best", "which is", "chosen / best"],
                [choice_row(name, times) for name, times in choices.items()],
            ),
            f"### Ordered scans that cannot win, {UNSUITED_ROWS:,} rows",
            table(
                ["ms", "ordered scan", "scan and sort", "ratio"],
                [[name, *map(number, (a, b, a / b))] for name, (a, b) in forced.items()],
            ),
        ]
    )

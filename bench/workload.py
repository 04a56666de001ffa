"""The data sets: their tables, zone maps and queries."""

import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from database import Connection
from lookups import A_RANGE, vary_documents, vary_events

SQL = Path(__file__).parent / "sql"
REFERENCE_ROWS = 10_000_000

Map = dict[str, object]
Maps = list[Map] | None  # None leaves the choice to the writer

FINE: Map = {"name": "fine", "zone_len": 8192, "aggregates": ["min", "max", "null_count", "sum"]}
IDS: Map = {
    "name": "ids",
    "zone_len": 65536,
    "aggregates": [{"fn": "bloom", "fpp": 0.001}],
    "columns": ["trace_id", "user_id"],
}
LEVEL_BLOOM: Map = {
    "name": "levels",
    "zone_len": 8192,
    "aggregates": ["bloom"],
    "columns": ["level"],
}
LEVEL_SET: Map = {
    "name": "level_set",
    "zone_len": 8192,
    "aggregates": ["set"],
    "columns": ["level"],
}
TRIGRAMS: Map = {
    "name": "trigrams",
    "zone_len": 8192,
    "aggregates": [{"fn": "tokens", "opclass": "gin_trgm_ops"}],
    "columns": ["message"],
}


@dataclass(frozen=True)
class Dataset:
    """One table, in a database of its own with a schema for each system."""

    name: str
    title: str
    table: str
    columns: str  # valid in DuckDB too, where that is among the peers
    queries: dict[str, str]
    load: Callable[[Connection], None]  # creates the table in the current schema
    maps: dict[str, Maps]  # by zoned system
    peers: list[str]
    side_tables: dict[str, str] = field(default_factory=dict)  # their columns, by name
    settings: dict[str, str] = field(default_factory=dict)  # of PostgreSQL, beyond the server's
    block: str = "bench"  # where its tables go in the page
    # Gives some of the queries many texts, with values that the loaded heap holds.
    vary: Callable[[Connection, dict[str, str]], dict[str, list[str]]] = lambda _, __: {}

    def texts(self, heap: Connection) -> dict[str, list[str]]:
        return {name: [sql] for name, sql in self.queries.items()} | self.vary(heap, self.queries)


def read_queries(file: str) -> dict[str, str]:
    return dict(re.findall(r"^-- (\w+/\w+)\n(.*?);", (SQL / file).read_text(), re.M | re.S))


def create_generator(connection: Connection) -> None:
    connection.execute("SET LOCAL search_path = public")
    connection.execute("CREATE EXTENSION pg_trgm")
    connection.execute((SQL / "events.sql").read_text())
    connection.execute("RESET search_path")


def fit_times(sql: str, rows: int) -> str:
    """Move each time range to the same relative place in a log of this length."""
    origin = datetime(2026, 1, 1, tzinfo=UTC)

    def move(match: re.Match[str]) -> str:
        start, end = map(datetime.fromisoformat, match.groups())
        unit = min(end - start, timedelta(days=1))
        moved = origin + (start - origin) * (rows / REFERENCE_ROWS) // unit * unit
        return f"ts >= '{moved}' AND ts < '{moved + (end - start)}'"

    return re.sub(A_RANGE, move, sql)


def events(rows: int, seed: int) -> Dataset:
    def load(connection: Connection) -> None:
        create_generator(connection)
        connection.execute(f"CREATE TABLE events AS SELECT * FROM make_events({rows}, {seed})")

    return Dataset(
        name=f"events_{rows}_{seed}",
        title=f"Events, {rows:,} rows, seed {seed}",
        table="events",
        columns="id bigint, ts timestamptz, tenant_id int, user_id bigint, trace_id uuid,"
        " service text, level text, status smallint, duration_ms float8, amount numeric(12,2),"
        " url text, message text",
        queries=read_queries("queries.sql"),
        load=load,
        maps={
            "zoned": [FINE, LEVEL_BLOOM, IDS],
            "stored": [FINE, LEVEL_BLOOM, IDS],
            "zoned_text": [FINE, LEVEL_SET, LEVEL_BLOOM, IDS, TRIGRAMS],
            "zoned_auto": None,
        },
        peers=["duckdb", "parquet", "indexed", "brin", "heap"],
        side_tables={
            "tenants": "tenant_id int, name text, country text, plan text",
            "services": "service text, team text",
        },
        vary=partial(vary_events, seed=seed),
    )


def dashboards(rows: int, seed: int) -> list[Dataset]:
    """Other queries on the events: with memory to match DuckDB's, and as PostgreSQL is shipped."""
    roomy = replace(
        events(rows, seed),
        title=f"Dashboards, {rows:,} events, no maps argument, work_mem 1GB",
        queries=read_queries("dashboards.sql"),
        maps={"zoned_auto": None},
        peers=["duckdb"],
        settings={"work_mem": "1GB"},
        block="dashboards",
        vary=lambda _, __: {},
    )
    shipped = replace(
        roomy,
        title="The same with work_mem 4MB and JIT on",
        peers=["heap"],
        settings={"work_mem": "4MB", "jit": "on"},
    )
    return [roomy, shipped]


def documents(rows: int, seed: int) -> Dataset:
    def load(connection: Connection) -> None:
        create_generator(connection)
        connection.execute("SET LOCAL search_path = public")
        connection.execute((SQL / "documents.sql").read_text())
        connection.execute("RESET search_path")
        connection.execute(
            f"CREATE TABLE documents AS SELECT * FROM make_documents({rows}, {seed})"
        )

    return Dataset(
        name=f"audit_{rows}_{seed}",
        title=f"Documents, {rows:,} rows, no maps argument",
        table="documents",
        columns="id bigint, ts timestamptz, doc jsonb",
        queries=read_queries("json.sql"),
        load=load,
        maps={"zoned": None},
        peers=["duckdb", "parquet", "heap"],
        vary=partial(vary_documents, seed=seed),
    )


def flights(path: Path) -> Dataset:
    columns = "departed timestamp, delay int, distance int, origin text, destination text"

    def load(connection: Connection) -> None:
        csv = subprocess.run(["zstd", "-dcf", path], check=True, stdout=subprocess.PIPE).stdout
        connection.execute(f"CREATE TABLE flights ({columns})")
        with connection.cursor().copy("COPY flights FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(csv)

    return Dataset(
        name="flights",
        title="Flights, no maps argument",
        table="flights",
        columns=columns,
        queries=read_queries("flights.sql"),
        load=load,
        maps={"zoned": None},
        peers=["duckdb", "parquet", "heap"],
    )

"""Changing the stored table of events: deleting, inserting a row at a time, and compacting."""

import statistics
import time
from dataclasses import dataclass
from fnmatch import filter as matching

from database import Connection, connect, progress, usage_of, value
from heap import Postgres
from system import Timer, medians_in_turn
from workload import Dataset
from zoned import create_stored

ERASED_USERS = range(1001, 1008)
SINGLE_INSERTS = 10_000


@dataclass
class Comparison:
    ms: float
    baseline_ms: float

    @property
    def ratio(self) -> float:
        return self.ms / self.baseline_ms


@dataclass
class Changes:
    erase: Comparison  # with the heap
    insert: Comparison  # likewise
    lookups: dict[str, Comparison]  # after those inserts, with an unchanged copy
    scans: dict[str, Comparison]  # after 1% of the rows are deleted, likewise
    compaction: Comparison  # with the first write
    compaction_bytes: int


def elapsed_ms(connection: Connection, sql: str) -> float:
    start = time.perf_counter()
    connection.execute(sql)
    return (time.perf_counter() - start) * 1000


def erase_ms(database: str, schema: str) -> float:
    """It is rolled back, since the heap is kept for the next run."""
    with connect(database, schema) as connection, connection.transaction(force_rollback=True):
        return statistics.median(
            elapsed_ms(connection, f"DELETE FROM events WHERE user_id = {user}")
            for user in ERASED_USERS
        )


def insert_singly(database: str) -> Comparison:
    """Each late row goes to the stored table, and to a heap that is empty and has no index."""
    with connect(database) as connection:
        connection.execute("CREATE TABLE stored.late_rows (LIKE heap.events)")
        rows = connection.execute(
            "SELECT (SELECT string_agg(quote_nullable(value), ', ')"
            "        FROM json_each_text(to_json(e)))"
            f" FROM make_events({SINGLE_INSERTS}, 1) e"
        ).fetchall()
        times = [
            [
                elapsed_ms(connection, f"INSERT INTO stored.{table} VALUES ({row})")
                for table in ("events", "late_rows")
            ]
            for (row,) in rows
        ]
        connection.execute("DROP TABLE stored.late_rows")
    return Comparison(*map(statistics.mean, zip(*times, strict=True)))


def beside_unchanged(database: str, queries: dict[str, list[str]]) -> dict[str, Comparison]:
    systems = {schema: Postgres(database, schema, 0) for schema in ("stored", "unchanged")}
    return {
        query: Comparison(
            *medians_in_turn({name: Timer(s.run, texts) for name, s in systems.items()}).values()
        )
        for query, texts in queries.items()
    }


def reads_data(connection: Connection, sql: str) -> bool:
    plan = value(connection, f"EXPLAIN (ANALYZE, FORMAT JSON) {sql}")[0]["Plan"]
    while "Rows Pruned" not in plan:
        plan = plan["Plans"][0]
    return plan["Bytes Read"] > 0 and not plan.get("Zones Answered")


def measure_changes(
    dataset: Dataset, queries: dict[str, list[str]], write_seconds: float
) -> Changes:
    """This leaves the table changed, so it comes last."""
    database = dataset.name
    connection = connect(database, "stored")
    create_stored(dataset, "unchanged", dataset.maps["stored"])
    connection.execute("INSERT INTO unchanged.events TABLE heap.events")
    connection.execute("VACUUM unchanged.events")
    connection.execute("CHECKPOINT")
    lookups = {name: queries[name] for name in matching(queries, "needle/*")}
    del lookups["needle/substring"]  # no map of this table serves it
    scans = {name: queries[name] for name in matching(queries, "scan/*")}
    scans = {name: texts for name, texts in scans.items() if reads_data(connection, texts[0])}

    progress("erasing users")
    erase = Comparison(erase_ms(database, "stored"), erase_ms(database, "heap"))

    progress(f"inserting {SINGLE_INSERTS} rows, one at a time")
    insert = insert_singly(database)
    after_inserts = beside_unchanged(database, lookups)

    progress("deleting 1% of the rows, and compacting")
    connection.execute("DELETE FROM events WHERE draw(id, 99) % 100 = 0")
    after_deletion = beside_unchanged(database, scans)
    with connect(database) as fresh, usage_of(fresh) as usage:
        fresh.execute("SELECT zoned_compact('stored.events')")

    compaction = Comparison(usage.seconds * 1000, write_seconds * 1000)
    return Changes(erase, insert, after_inserts, after_deletion, compaction, usage.peak_bytes)

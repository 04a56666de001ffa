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
INDEXED_COLUMNS = ["trace_id", "user_id", "level"]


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
    with_hot_rows: dict[str, Comparison]  # after those inserts, with an unchanged copy
    deleted_at_once: dict[str, Comparison]  # after 1% of the rows are deleted, likewise
    deleted_singly: dict[str, Comparison]  # the same, by a statement for each row
    delete_tenth: Comparison  # with the heap
    compaction: Comparison  # with the first write
    compaction_bytes: int


def elapsed_ms(connection: Connection, sql: str) -> float:
    start = time.perf_counter()
    connection.execute(sql)
    return (time.perf_counter() - start) * 1000


def delete_ms(database: str, schema: str, conditions: list[str]) -> float:
    """It is rolled back, since the heap is kept for the next run."""
    with connect(database, schema) as connection, connection.transaction(force_rollback=True):
        return statistics.median(
            elapsed_ms(connection, f"DELETE FROM events WHERE {condition}")
            for condition in conditions
        )


def delete_beside_heap(database: str, conditions: list[str]) -> Comparison:
    times = [delete_ms(database, schema, conditions) for schema in ("unchanged", "heap")]
    with connect(database) as connection:
        connection.execute("VACUUM heap.events")
    return Comparison(*times)


def insert_singly(database: str) -> Comparison:
    """Each late row goes to the stored table, and to an empty heap with the same indexes."""
    with connect(database) as connection:
        connection.execute("CREATE TABLE stored.late_rows (LIKE stored.events INCLUDING INDEXES)")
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


def beside_unchanged(
    database: str, changed: str, queries: dict[str, list[str]]
) -> dict[str, Comparison]:
    systems = {schema: Postgres(database, schema, 0) for schema in (changed, "unchanged")}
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


def copy_events(dataset: Dataset, schema: str) -> None:
    create_stored(dataset, schema, dataset.maps["stored"])
    with connect(dataset.name, schema) as connection:
        connection.execute("INSERT INTO events TABLE heap.events")
        connection.execute("VACUUM events")


def delete_singly(database: str, condition: str) -> None:
    with connect(database, "singly") as connection:
        connection.execute("SET synchronous_commit = off")
        for (id_,) in connection.execute(f"SELECT id FROM events WHERE {condition}").fetchall():
            connection.execute(f"DELETE FROM events WHERE id = {id_}")


def measure_changes(
    dataset: Dataset, queries: dict[str, list[str]], write_seconds: float
) -> Changes:
    """This leaves the table changed, so it comes last."""
    database = dataset.name
    connection = connect(database, "stored")
    for schema in "unchanged", "at_once", "singly":
        copy_events(dataset, schema)
    for column in INDEXED_COLUMNS:
        connection.execute(f"CREATE INDEX ON events ({column})")
    connection.execute("CHECKPOINT")
    lookups = {name: queries[name] for name in matching(queries, "needle/*")}
    del lookups["needle/substring"]  # no map of this table serves it
    scans = {name: queries[name] for name in matching(queries, "scan/*")}
    scans = {name: texts for name, texts in scans.items() if reads_data(connection, texts[0])}

    progress(f"inserting {SINGLE_INSERTS} rows, one at a time")
    insert = insert_singly(database)
    connection.execute("VACUUM ANALYZE events")
    with_hot_rows = beside_unchanged(database, "stored", lookups | scans)

    progress("deleting 1% of the rows, and compacting")
    one_in_100 = "public.draw(id, 99) % 100 = 0"
    connection.execute(f"DELETE FROM at_once.events WHERE {one_in_100}")
    at_once = beside_unchanged(database, "at_once", scans)
    delete_singly(database, one_in_100)
    singly = beside_unchanged(database, "singly", scans)
    with connect(database) as fresh, usage_of(fresh) as usage:
        fresh.execute("SELECT zoned_compact('at_once.events')")
    compaction = Comparison(usage.seconds * 1000, write_seconds * 1000)

    progress("deleting beside the heap")
    erase = delete_beside_heap(database, [f"user_id = {user}" for user in ERASED_USERS])
    tenth = delete_beside_heap(database, ["id % 10 = 3"])
    return Changes(
        erase, insert, with_hot_rows, at_once, singly, tenth, compaction, usage.peak_bytes
    )

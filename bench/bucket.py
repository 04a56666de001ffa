"""Cold storage: a bucket with a delay on each request, and files that the system has not cached."""

import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import zoned
from compare import CORES
from database import MB, connect, progress, usage_of, value
from duck import Duck, DuckOnBucket
from heap import Postgres, open_heap
from object_store import BUCKET, KEY_ID, LOOPBACK, SECRET, ObjectStore, Traffic, object_store
from report import number, table
from system import System, Timer, medians_in_turn, same_answer
from workload import Dataset

DELAY_SECONDS = 0.02
COLD_RUNS = 3
GROUPS = ("needle", "range", "scan")
COLD_DISK_QUERIES = ("scan/filter", "scan/by_service")
COLD_DISK_RUNS = 7

# With so long a delay, requests that were sent together cannot be taken for a series.
COUNTING_DELAY_SECONDS = 0.3


@dataclass
class Measured:
    cold: dict[str, float] = field(default_factory=dict)  # ms by system
    traffic: dict[str, Traffic] = field(default_factory=dict)
    warm: dict[str, float] = field(default_factory=dict)


def ms_after(prepare: Callable[[], System], sql: str, runs: int) -> float:
    times = []
    for _ in range(runs):
        system = prepare()
        start = time.perf_counter()
        system.run(sql)
        times.append(time.perf_counter() - start)
        del system  # or DuckDB would give the next connection this one's buffers
    return statistics.median(times) * 1000


def offload(dataset: Dataset, store: ObjectStore) -> str:
    """Fill two stored tables and offload one.  A file table reads the same object."""
    for schema in ("local", "offloaded"):
        progress(f"filling {schema}.events")
        zoned.create_stored(dataset, schema, None)
        with connect(dataset.name) as connection:
            connection.execute(f"INSERT INTO {schema}.events TABLE heap.events")
            connection.execute(f"VACUUM {schema}.events")
    with connect(dataset.name) as connection:
        connection.execute(
            "CREATE SERVER bucket FOREIGN DATA WRAPPER zoned_fdw OPTIONS (scope %s, endpoint %s);"
            " CREATE USER MAPPING FOR PUBLIC SERVER bucket"
            " OPTIONS (access_key_id %s, secret_access_key %s)",
            [f"s3://{BUCKET}/", f"http://{LOOPBACK}:{store.port}", KEY_ID, SECRET],
        )
        prefix = f"s3://{BUCKET}/events/"
        with usage_of(connection) as usage:
            moved = value(
                connection, "SELECT bytes FROM zoned_offload('offloaded.events', %s)", prefix
            )
        left = value(connection, "SELECT pg_total_relation_size('offloaded.events')")
        connection.execute(
            f"CREATE SCHEMA IF NOT EXISTS objects; CREATE FOREIGN TABLE objects.events"
            f" ({dataset.columns}) SERVER zoned OPTIONS (file %s)",
            [prefix],
        )
        connection.execute("CHECKPOINT")
    return (
        f"Offloading {number(moved / MB)} MB took {number(usage.seconds)} s and"
        f" {number(usage.peak_bytes / MB)} MB of memory, and left {number(left / MB)} MB"
        " in the database."
    )


def duck_on_bucket(dataset: Dataset, store: ObjectStore, directory: Path) -> Duck:
    if not store.put("events.parquet", "-T", str(directory / f"{dataset.name}.parquet")):
        sys.exit("could not upload the Parquet file")
    secret = (
        f"TYPE s3, KEY_ID '{KEY_ID}', SECRET '{SECRET}', URL_STYLE 'path',"
        f" ENDPOINT '{LOOPBACK}:{store.port}', USE_SSL false"
    )
    return DuckOnBucket(dataset, directory, f"s3://{BUCKET}/events.parquet", secret)


def with_empty_cache(system: System) -> System:
    if isinstance(system, Postgres):
        system.run("SELECT zoned_drop_cache()")
    return system


def measure(systems: dict[str, System], store: ObjectStore, sql: str) -> Measured:
    measured = Measured()
    for name in ("offloaded", "objects", "duckdb"):
        store.set_delay(DELAY_SECONDS)
        measured.cold[name] = ms_after(partial(with_empty_cache, systems[name]), sql, COLD_RUNS)
        traffic = store.set_delay(DELAY_SECONDS)
        measured.traffic[name] = Traffic(
            traffic.requests // COLD_RUNS, 0, traffic.bytes // COLD_RUNS
        )
    measured.warm = medians_in_turn(
        {name: Timer(systems[name].run, [sql]) for name in ("offloaded", "local")}
    )
    return measured


def bucket_table(results: dict[str, Measured]) -> str:
    rows = []
    for query, m in results.items():
        row = [query]
        for name in ("offloaded", "objects", "duckdb"):
            traffic = m.traffic[name]
            row.append(f"{number(m.cold[name])} ({traffic.requests}, {traffic.bytes / MB:.1f})")
        rows.append([*row, number(m.warm["offloaded"]), number(m.warm["local"])])
    header = ["offloaded", "file table", "DuckDB", "offloaded, warm", "in the database"]
    return table(["ms (requests, MB)", *header], rows)


def evict(file: Path) -> None:
    with file.open("rb") as opened:
        os.fsync(opened.fileno())
        os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def cold_disk(dataset: Dataset, queries: dict[str, str], directory: Path, rewrite: str) -> str:
    """Each run has a new session, and a file that the system has been told to forget."""
    zoned.open_zoned(dataset, "zoned_auto", directory, rewrite)

    def prepare(name: str, read_ahead: str = "on") -> System:
        system: System
        if name == "zoned_auto":
            file = zoned.file_of(dataset, name, directory)
            system = zoned.open_file(dataset, name, file)
            system.configure({"zoned_fdw.enable_read_ahead": read_ahead})
            system.run("SELECT zoned_drop_cache()")  # loads the library
        else:
            file = directory / f"{dataset.name}.{name}"
            system = Duck(dataset, name, directory)
        system.use_cores(CORES)
        evict(file)
        return system

    ways = [("zoned_auto",), ("zoned_auto", "off"), ("duckdb",), ("parquet",)]
    rows = []
    for query in (query for query in COLD_DISK_QUERIES if query in queries):
        times = [ms_after(partial(prepare, *way), queries[query], COLD_DISK_RUNS) for way in ways]
        rows.append([query, *map(number, times)])
    header = ["ms, cold disk", "zoned_auto", "without read-ahead", "duckdb", "parquet"]
    return table(header, rows)


def cold_storage(
    dataset: Dataset, selected: list[str], minio: Path, directory: Path, rewrite: str
) -> str:
    heap = open_heap(dataset, "heap")
    texts = dataset.texts(heap.connection)
    queries = {query: texts[query][0] for query in selected if query.startswith(GROUPS)}
    disk_table = cold_disk(dataset, queries, directory, rewrite)
    progress(f"\n{disk_table}")
    results = {}

    with object_store(minio, directory) as store:
        offloading = offload(dataset, store)
        systems: dict[str, System] = {
            name: Postgres(dataset.name, name, 0) for name in ("local", "offloaded", "objects")
        }
        systems["duckdb"] = duck_on_bucket(dataset, store, directory)
        for query, sql in queries.items():
            store.set_delay(0)
            expected = heap.answer(sql)
            for name, system in systems.items():
                system.use_cores(CORES)
                if name != "duckdb" and not same_answer(
                    sql, with_empty_cache(system).answer(sql), expected
                ):
                    sys.exit(f"{query}: the answer of {name} differs from the heap's")
            results[query] = measure(systems, store, sql)
            progress(f"{query}, ms: {results[query].cold}")
        if "needle/trace" in queries:
            store.set_delay(COUNTING_DELAY_SECONDS)
            with_empty_cache(Postgres(dataset.name, "offloaded", 0)).run(queries["needle/trace"])
            trips = store.set_delay(0).round_trips
            offloading += f" Looking up one trace id takes {trips} round trips in series."

    return "\n\n".join(
        [
            f"### {dataset.title}, {DELAY_SECONDS * 1000:g} ms added to each request",
            offloading,
            bucket_table(results),
            disk_table,
        ]
    )

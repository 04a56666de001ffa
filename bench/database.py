"""Connections to the benchmark's cluster, which libpq's environment variables name."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg

Row = tuple[Any, ...]
Connection = psycopg.Connection[Row]

MB = 1e6


def progress(message: str) -> None:
    print(f"[{time.strftime('%T')}] {message}", file=sys.stderr, flush=True)


def connect(database: str, schema: str = "public") -> Connection:
    """Start a new backend, in which unqualified names mean the schema's tables."""
    return psycopg.connect(
        dbname=database,
        autocommit=True,
        prepare_threshold=None,
        cursor_factory=psycopg.ClientCursor,  # parameters in utility statements too
        options=f"-c search_path={schema},public -c client_min_messages=warning",
    )


def value(connection: Connection, sql: str, *parameters: object) -> Any:
    return connection.execute(sql, parameters or None).fetchall()[0][0]


def create_database(name: str) -> None:
    with connect("postgres") as connection:
        if not value(connection, "SELECT count(*) FROM pg_database WHERE datname = %s", name):
            connection.execute(f"CREATE DATABASE {name}")


@dataclass
class Usage:
    seconds: float = 0
    peak_bytes: int = 0


@contextmanager
def usage_of(connection: Connection) -> Iterator[Usage]:
    """Time a block, and sample the backend's private memory: its peak RSS counts shared buffers."""
    status = Path(f"/proc/{connection.info.backend_pid}/status")
    usage = Usage()
    done = threading.Event()

    def sample() -> None:
        kilobytes = int(status.read_text().split("RssAnon:")[1].split()[0])
        usage.peak_bytes = max(usage.peak_bytes, kilobytes * 1024)

    def watch() -> None:
        while not done.wait(0.005):
            sample()

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.perf_counter()
    try:
        yield usage
    finally:
        usage.seconds = time.perf_counter() - start
        done.set()
        watcher.join()
    sample()

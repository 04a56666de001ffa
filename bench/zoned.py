"""Zoned files and stored tables: writing them, keeping files between runs, and scans' counters."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

from database import connect, progress, usage_of, value
from heap import Postgres
from workload import Dataset, Maps


@dataclass
class Written:
    """What it took to write a file."""

    seconds: float
    peak_bytes: int
    map_bytes: int
    copy_seconds: float = 0  # binary COPY TO of the same rows, in the same run
    recipe: str = ""


@cache
def install(database: str) -> None:
    """Create the extension afresh, once in a run, since its script may have changed."""
    with connect(database) as connection:
        connection.execute("DROP EXTENSION IF EXISTS zoned_fdw CASCADE; CREATE EXTENSION zoned_fdw")


def write(database: str, source: str, file: Path, maps: Maps) -> Written:
    install(database)
    progress(f"writing {file.name}")
    file.unlink(missing_ok=True)
    arguments = [str(file), f"SELECT * FROM {source}"]
    call = "zoned_write(%s, %s)"
    if maps is not None:
        arguments.append(json.dumps(maps))
        call = "zoned_write(%s, %s, maps => %s)"
    with connect(database) as connection, usage_of(connection) as usage:
        map_bytes = value(connection, f"SELECT map_bytes FROM {call}", *arguments)
    return Written(usage.seconds, usage.peak_bytes, map_bytes)


def open_file(dataset: Dataset, schema: str, file: Path) -> Postgres:
    install(dataset.name)
    with connect(dataset.name) as connection:
        connection.execute(
            f"CREATE SCHEMA IF NOT EXISTS {schema};"
            f" CREATE FOREIGN TABLE IF NOT EXISTS {schema}.{dataset.table}"
            f" ({dataset.columns}) SERVER zoned OPTIONS (file %s)",
            [str(file)],
        )
    return Postgres(dataset.name, schema, file.stat().st_size)


@cache
def copy_seconds(database: str, table: str, directory: Path) -> float:
    progress(f"{database}: timing COPY TO")
    file = directory / "copy.binary"
    with connect(database) as connection:
        connection.execute(f"SELECT count(*) FROM {table}")  # warms the cache for both writers
        with usage_of(connection) as usage:
            connection.execute(f"COPY {table} TO %s (FORMAT binary)", [str(file)])
    file.unlink()
    return usage.seconds


def recipe_of(maps: Maps) -> str:
    """A digest of the installed library and the maps, which together decide a file's bytes."""
    with connect("postgres") as connection:
        directory = value(connection, "SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'")
    library = Path(directory, "zoned_fdw.so").read_bytes()
    return hashlib.sha256(library + json.dumps(maps).encode()).hexdigest()


def file_of(dataset: Dataset, name: str, directory: Path) -> Path:
    return directory / f"{dataset.name}-{name}.zoned"


def open_zoned(
    dataset: Dataset, name: str, directory: Path, rewrite: str
) -> tuple[Postgres, Written]:
    """Open a zoned system, first writing its file "always", "never" or if the build "changed"."""
    file = file_of(dataset, name, directory)
    record = file.with_suffix(".json")
    recipe = recipe_of(dataset.maps[name])
    written = None
    if record.exists() and file.exists() and rewrite != "always":
        written = Written(**json.loads(record.read_text()))
    if written is None or (written.recipe != recipe and rewrite == "changed"):
        source = f"heap.{dataset.table}"
        baseline = copy_seconds(dataset.name, source, directory)
        written = write(dataset.name, source, file, dataset.maps[name])
        written.copy_seconds, written.recipe = baseline, recipe
        record.write_text(json.dumps(asdict(written)))
    return open_file(dataset, name, file), written


def create_stored(dataset: Dataset, schema: str, maps: Maps) -> None:
    install(dataset.name)
    table = f"{schema}.{dataset.table}"
    with connect(dataset.name) as connection:
        connection.execute(
            f"CREATE SCHEMA IF NOT EXISTS {schema};"
            f" CREATE TABLE {table} ({dataset.columns}) USING zoned"
        )
        connection.execute("SELECT zoned_set(%s, maps => %s)", [table, json.dumps(maps)])


def open_stored(dataset: Dataset, directory: Path) -> tuple[Postgres, Written]:
    """Fill a stored table, which lasts only as long as the extension and so for one run."""
    source, table = f"heap.{dataset.table}", f"stored.{dataset.table}"
    baseline = copy_seconds(dataset.name, source, directory)
    create_stored(dataset, "stored", dataset.maps["stored"])
    progress(f"filling {table}")
    with connect(dataset.name) as connection:
        with usage_of(connection) as usage:
            connection.execute(f"INSERT INTO {table} TABLE {source}")
        connection.execute(f"VACUUM {table}")  # as autovacuum soon would
        connection.execute("CHECKPOINT")
        size = value(connection, "SELECT pg_total_relation_size(%s)", table)
        maps = "SELECT sum(m.bytes)::bigint FROM zoned_files(%s), zoned_maps(file) m"
        written = Written(usage.seconds, usage.peak_bytes, value(connection, maps, table), baseline)
    return Postgres(dataset.name, "stored", size), written


def differing_rows(dataset: Dataset) -> int:
    heap, zoned = f"TABLE heap.{dataset.table}", f"TABLE zoned.{dataset.table}"
    difference = f"({heap} EXCEPT ALL {zoned}) UNION ALL ({zoned} EXCEPT ALL {heap})"
    with connect(dataset.name) as connection:
        return int(value(connection, f"SELECT count(*) FROM ({difference}) d"))

"""Planning and pruning a table of many small files: a stored table beside a directory."""

import time
from pathlib import Path

import zoned
from database import connect, create_database, progress, value
from heap import Postgres
from report import number, table
from system import median_ms
from workload import create_generator, events

DATABASE = "many_files"
FILES = 10_000
ROWS_IN_FILE = 20

QUERIES = {
    "no file": "SELECT * FROM events WHERE ts < '2000-01-01'",
    "one file": f"SELECT * FROM events WHERE id = {FILES * ROWS_IN_FILE // 2}",
}


def fill(directory: Path) -> None:
    columns = events(0, 0).columns
    with connect(DATABASE) as connection:
        with connection.transaction():
            if value(connection, "SELECT to_regproc('make_events') IS NULL"):
                create_generator(connection)
        connection.execute(
            "COPY (SELECT LIMIT 0) TO PROGRAM %s", [f"rm -rf {directory}; mkdir {directory}"]
        )
        connection.execute(
            f"CREATE TEMP TABLE source AS SELECT * FROM make_events({FILES * ROWS_IN_FILE}, 0);"
            "CREATE INDEX ON source (id); ANALYZE source"
        )
        connection.execute(
            "CREATE SCHEMA IF NOT EXISTS stored; CREATE SCHEMA IF NOT EXISTS writer;"
            f"CREATE TABLE stored.events ({columns}) USING zoned;"
            f"CREATE FOREIGN TABLE writer.events ({columns})"
            " SERVER zoned OPTIONS (file %s, writable 'true')",
            [str(directory)],
        )
        for schema in "stored", "writer":
            progress(f"writing {FILES} files: {schema}")
            for first in range(1, FILES * ROWS_IN_FILE, ROWS_IN_FILE):
                connection.execute(
                    f"INSERT INTO {schema}.events SELECT * FROM source"
                    f" WHERE id >= {first} AND id < {first + ROWS_IN_FILE}"
                )
                if schema == "stored":
                    connection.execute("SELECT zoned_archive('stored.events')")
        # The writer's table has a record with bounds.  This one has only the files to go by.
        connection.execute(
            "CREATE SCHEMA IF NOT EXISTS directory;"
            f"CREATE FOREIGN TABLE directory.events ({columns}) SERVER zoned OPTIONS (file %s)",
            [str(directory)],
        )
        connection.execute("VACUUM stored.events")


def first_ms(schema: str, sql: str) -> float:
    """In a new session, which has cached no footer."""
    system = Postgres(DATABASE, schema, 0)
    start = time.perf_counter()
    system.run(sql)
    return (time.perf_counter() - start) * 1000


def later_ms(schema: str, sql: str) -> float:
    return median_ms(Postgres(DATABASE, schema, 0).run, sql)


def many_files(directory: Path) -> str:
    create_database(DATABASE)
    zoned.install(DATABASE)
    fill(directory / "many")

    rows = []
    for name, sql in QUERIES.items():
        for when, measure in ("first", first_ms), ("later", later_ms):
            stored, outside = (measure(schema, sql) for schema in ("stored", "directory"))
            rows.append(
                [f"{name}, {when} query", *map(number, (stored, outside, stored / outside))]
            )

    return "\n\n".join(
        [
            f"### {FILES:,} files of {ROWS_IN_FILE} rows",
            table(["ms", "stored", "directory", "ratio"], rows),
        ]
    )

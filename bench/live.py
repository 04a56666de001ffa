"""An application's table with nine tenths of its rows archived, in turn with a heap."""

import re
import statistics
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import zoned
from changes import elapsed_ms
from database import MB, connect, create_database, progress, value
from report import number, table
from workload import create_generator

DATABASE = "live"
TABLE = (Path(__file__).parent / "sql" / "live.sql").read_text()
TURNS = 3
SECONDS_OF_TURN = 2

INSERT = (
    "INSERT INTO orders (token, placed, customer, status, amount, note)"
    " VALUES (gen_random_uuid(), now(), 7, 'paid', 12.5, 'leave at door 1');"
)
RECENT = r"\set id random(:rows - :rows / 20, :rows)"
ARCHIVED = r"\set id random(1, :rows / 10 * 9 - 1)"
UPDATE = "UPDATE orders SET amount = amount + 1 WHERE id = :id;"
READ = "SELECT * FROM orders WHERE id = :id;"
READ_BY_TOKEN = "SELECT * FROM orders WHERE token = md5(int8send(:id))::uuid;"

# Each has its protocol and its script.  Those that change archived rows come last.
WORKLOADS = {
    "read a recent row by its id": ("prepared", [RECENT, READ]),
    "the same, planned each time": ("simple", [RECENT, READ]),
    "read one by its uuid": ("prepared", [RECENT, READ_BY_TOKEN]),
    "that too, planned each time": ("simple", [RECENT, READ_BY_TOKEN]),
    "read the latest 20": ("prepared", ["SELECT * FROM orders ORDER BY id DESC LIMIT 20;"]),
    "insert, update a recent row, read it": (
        "prepared",
        [RECENT, "BEGIN;", INSERT, UPDATE, READ, "COMMIT;"],
    ),
    "update a random archived row": ("prepared", [ARCHIVED, UPDATE]),
}

Line = tuple[str, float, float]  # with the zoned table's figure and the heap's


def load(schema: str, rows: int) -> None:
    progress(f"loading {rows:,} orders into {schema}")
    with connect(DATABASE, schema) as connection:
        connection.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}")
        connection.execute(TABLE.replace(":rows", str(rows)))
        connection.execute("VACUUM ANALYZE orders")
        connection.execute("CHECKPOINT")


def size_mb(schema: str) -> float:
    with connect(DATABASE, schema) as connection:
        return float(value(connection, "SELECT pg_total_relation_size('orders')") / MB)


def pgbench(schema: str, rows: int, protocol: str, script: list[str]) -> tuple[float, float]:
    """Transactions in a second, and the bytes of WAL of each."""
    with connect(DATABASE) as connection, tempfile.NamedTemporaryFile("w") as file:
        file.write("\n".join(script) + "\n")
        file.flush()
        programs = value(connection, "SELECT setting FROM pg_config WHERE name = 'BINDIR'")
        options = f"options='-c search_path={schema} -c synchronous_commit=off'"
        start = value(connection, "SELECT pg_current_wal_insert_lsn()")
        arguments = ["-n", "-M", protocol, "-T", str(SECONDS_OF_TURN), "-D", f"rows={rows}"]
        output = subprocess.check_output(
            [f"{programs}/pgbench", *arguments, "-f", file.name, f"dbname={DATABASE} {options}"],
            text=True,
        )
        wal = value(connection, "SELECT pg_current_wal_insert_lsn() - %s::pg_lsn", start)
    count = int(re.findall(r"actually processed: (\d+)", output)[0])
    return float(re.findall(r"tps = ([\d.]+)", output)[0]), float(wal) / count


def run_workloads(rows: int) -> list[Line]:
    lines = []
    for name, (protocol, script) in WORKLOADS.items():
        turns = [
            [pgbench(schema, rows, protocol, script) for schema in ("stored", "heap")]
            for _ in range(TURNS)
        ]
        rates, wal = (
            [statistics.median(turn[side][figure] for turn in turns) for side in (0, 1)]
            for figure in (0, 1)
        )
        lines.append((f"{name}, per second", rates[0], rates[1]))
        if UPDATE in script:
            lines.append(("its WAL, bytes", wal[0], wal[1]))
        progress(f"{name}: {rates}")
    return lines


def longest_waits_ms(schema: str, command: str) -> tuple[float, float, float]:
    """Of the command, and of a reader and a writer that go on meanwhile."""
    longest = {READ: 0.0, UPDATE: 0.0}
    done = threading.Event()

    def work(sql: str) -> None:
        with connect(DATABASE, schema) as connection:
            connection.execute("SET synchronous_commit = off")
            latest = sql.replace(":id", str(value(connection, "SELECT max(id) FROM orders")))
            while not done.wait(0.01):
                longest[sql] = max(longest[sql], elapsed_ms(connection, latest))

    threads = [threading.Thread(target=work, args=[sql]) for sql in longest]
    for thread in threads:
        thread.start()
    try:
        with connect(DATABASE, schema) as connection:
            total = elapsed_ms(connection, command)
    finally:
        done.set()
        for thread in threads:
            thread.join()
    return total, longest[READ], longest[UPDATE]


def measure(rows: int) -> str:
    cutoff = f"timestamptz '2026-01-01 00:00+00' - {rows // 10} * interval '3 seconds'"
    arguments = f"'orders', condition => $$placed < {cutoff}$$"
    for schema in "heap", "stored", "kept":
        load(schema, rows)

    with connect(DATABASE, "stored") as connection:
        start = time.perf_counter()
        estimate = value(connection, f"SELECT bytes_after FROM zoned_estimate({arguments})") / MB
        estimating = time.perf_counter() - start
        age = value(connection, f"SELECT (now() - ({cutoff}))::text")
    with connect(DATABASE, "heap") as connection:
        with connection.transaction(force_rollback=True):
            deleting = elapsed_ms(connection, f"DELETE FROM orders WHERE placed < {cutoff}")
        connection.execute("VACUUM orders")
    archiving = longest_waits_ms("stored", f"SELECT zoned_archive({arguments})")
    upkeep = longest_waits_ms(
        "kept", f"CALL zoned_maintain('orders', '{age}', time_column => 'placed')"
    )
    sizes = {schema: size_mb(schema) for schema in ("heap", "stored", "kept")}
    with connect(DATABASE) as connection:
        connection.execute("DROP SCHEMA kept CASCADE")
        connection.execute("VACUUM ANALYZE stored.orders")
        connection.execute("CHECKPOINT")

    lines = [
        ("size with indexes, MB", sizes["stored"], sizes["heap"]),
        ("the same after zoned_maintain", sizes["kept"], sizes["heap"]),
        ("zoned_archive beside DELETE, s", archiving[0] / 1000, deleting / 1000),
        ("zoned_maintain beside DELETE, s", upkeep[0] / 1000, deleting / 1000),
        *run_workloads(rows),
    ]
    return "\n\n".join(
        [
            f"### Orders, {rows:,} rows",
            table(
                ["", "stored", "heap", "ratio"],
                [[name, *map(number, (ours, heap, ours / heap))] for name, ours, heap in lines],
            ),
            f"`zoned_estimate` took {number(estimating)} s, and said {number(estimate)} MB."
            f" A reader and a writer waited at most {number(archiving[1])} and"
            f" {number(archiving[2])} ms for `zoned_archive`, and {number(upkeep[1])} and"
            f" {number(upkeep[2])} ms for `zoned_maintain`.",
        ]
    )


def live_tables(sizes: list[int]) -> list[str]:
    create_database(DATABASE)
    zoned.install(DATABASE)
    with connect(DATABASE) as connection, connection.transaction():
        if value(connection, "SELECT to_regproc('make_events') IS NULL"):
            create_generator(connection)
    return [measure(rows) for rows in sizes]

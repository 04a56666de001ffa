"""Compares scripts on archived tables with the heap.  scripts/test provides the server."""

import argparse
import re
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psycopg
from psycopg.pq import DiagnosticField, ExecStatus

TEMPLATE = "zoned_cases"

# A line that waits for another connection for this long will wait for ever.
TIMEOUT = "120s"


@dataclass(frozen=True)
class Line:
    number: int
    connection: str
    may_block: bool
    only_zoned: bool
    sql: str


@dataclass(frozen=True)
class Result:
    error: str | None  # an SQLSTATE
    rows: list[list[str]]  # sorted, for each statement that returns any
    message: str = ""

    def __str__(self) -> str:
        return f"{self.error} {self.message}" if self.error else str(self.rows)[:500]


def read_scripts(path: Path) -> Iterator[tuple[str, list[Line]]]:
    name = None
    lines: list[Line] = []
    for number, text in enumerate([*path.read_text().splitlines(), ""], 1):
        if title := re.match(r"-- (\w+/.*)", text):
            name, lines = title[1], []
        elif name and not text.strip():
            yield name, lines
            name = None
        elif name and not text.startswith("--"):
            prefix = re.match(r"(?:([AB])(&?):\s*)?(z:\s*)?(.*)", text)
            assert prefix
            lines.append(Line(number, prefix[1] or "", bool(prefix[2]), bool(prefix[3]), prefix[4]))


class Session:
    def __init__(self, database: str) -> None:
        options = f"-c statement_timeout={TIMEOUT}"
        self.connection = psycopg.connect(dbname=database, autocommit=True, options=options)
        self.pending: Line | None = None

    def send(self, line: Line) -> None:
        self.connection.pgconn.send_query(line.sql.encode())
        self.pending = line

    def wait_until_blocked(self, watcher: psycopg.Connection[tuple[object, ...]]) -> None:
        """Returns as soon as the line has ended, or waits for a lock."""
        pgconn = self.connection.pgconn
        question = "SELECT FROM pg_locks WHERE pid = %s AND NOT granted"
        while not watcher.execute(question, [pgconn.backend_pid]).rowcount:
            pgconn.consume_input()
            if not pgconn.is_busy():
                return
            time.sleep(0.005)

    def finish(self, results: dict[Line, Result]) -> None:
        if self.pending is None:
            return
        rows, error, message = [], None, ""
        while result := self.connection.pgconn.get_result():
            if result.status == ExecStatus.FATAL_ERROR:
                error = (result.error_field(DiagnosticField.SQLSTATE) or b"lost").decode()
                message = result.error_message.decode(errors="replace")
            elif result.status == ExecStatus.TUPLES_OK:
                fields = range(result.nfields)
                rows.append(
                    sorted(
                        str([result.get_value(r, f) for f in fields]) for r in range(result.ntuples)
                    )
                )
        results[self.pending] = Result(error, [] if error else rows, message)
        self.pending = None


def run_script(
    admin: psycopg.Connection[tuple[object, ...]], side: str, lines: list[Line]
) -> dict[Line, Result]:
    database = f"{TEMPLATE}_{side}"
    admin.execute(f"DROP DATABASE IF EXISTS {database} (FORCE)".encode())
    admin.execute(f"CREATE DATABASE {database} TEMPLATE {TEMPLATE}".encode())
    sessions = {name: Session(database) for name in {line.connection for line in lines}}
    results: dict[Line, Result] = {}
    for line in lines:
        if line.only_zoned and side != "zoned":
            continue
        session = sessions[line.connection]
        session.finish(results)
        session.send(line)
        if not line.may_block:
            session.finish(results)

        # A line that this one has let go on must not race with the next.
        for each in sessions.values():
            if each.pending is not None:
                each.wait_until_blocked(admin)

    # Closing the others first lets go of what a blocked one waits for.
    for session in sorted(sessions.values(), key=lambda s: s.pending is not None):
        session.finish(results)
        session.connection.close()
    return results


def differences(admin: psycopg.Connection[tuple[object, ...]], lines: list[Line]) -> Iterator[str]:
    heap, zoned = (run_script(admin, side, lines) for side in ("heap", "zoned"))
    for line in lines:
        actual = zoned[line]
        expected = Result(None, actual.rows) if line.only_zoned else heap[line]
        if actual.error and actual.error == expected.error:
            print(f"# line {line.number} fails on both: {actual.message.splitlines()[0]}")
        # Two syntax errors would agree too.
        is_broken = actual.error in ("42601", "57014", "lost")
        if is_broken or (expected.error, expected.rows) != (actual.error, actual.rows):
            yield from (f"line {line.number}: {line.sql}", f"heap: {expected}", f"zoned: {actual}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the scripts' names")
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    admin = psycopg.connect(autocommit=True)
    admin.execute(f"CREATE DATABASE {TEMPLATE}".encode())
    with psycopg.connect(dbname=TEMPLATE, autocommit=True) as template:
        template.execute("CREATE EXTENSION zoned_fdw")

    failures = 0
    for path in arguments.files:
        for name, lines in read_scripts(path):
            if re.match(arguments.only, name):
                problem = "\n".join(differences(admin, lines))
                failures += bool(problem)
                print(f"{'not ok' if problem else 'ok'} - {name}", flush=True)
                print("".join(f"#   {line}\n" for line in problem.splitlines()), end="")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

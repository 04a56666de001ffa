"""Creates the database, and runs cases in it.  libpq's variables say where the server is."""

import json
import time
from dataclasses import dataclass, field
from pathlib import Path

import psycopg
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult

from .cases import Case
from .comparison import Row, differences
from .plans import paths_taken
from .tables import quote, setup_statements

DATABASE = "zoned_queries"

# How long a server that crashed may take to accept connections again.
RECOVERY_SECONDS = 600


def database_statements(directory: str) -> list[str]:
    """The directory is an SQL literal, or a psql variable that stands for one."""
    return [
        f"DROP DATABASE IF EXISTS {DATABASE}",
        f"CREATE DATABASE {DATABASE} TEMPLATE template0 ENCODING 'UTF8'",
        f"ALTER DATABASE {DATABASE} SET zoned_fdw.directory = {directory}",
        f"ALTER DATABASE {DATABASE} SET timezone = 'UTC'",
        # A disabled plan's cost would otherwise have every such query compiled.
        f"ALTER DATABASE {DATABASE} SET jit = off",
    ]


def create_database(seed: int, directory: Path) -> None:
    with psycopg.connect(autocommit=True) as connection:
        for statement in database_statements(quote(str(directory))):
            connection.execute(statement.encode())
    with connect() as connection:
        for statement in setup_statements(seed):
            connection.execute(statement.encode())


def connect() -> psycopg.Connection[object]:
    deadline = time.monotonic() + RECOVERY_SECONDS
    while True:
        try:
            return psycopg.connect(
                dbname=DATABASE, autocommit=True, prepare_threshold=None, client_encoding="UTF8"
            )
        except psycopg.OperationalError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def rows_of(result: PGresult) -> list[Row]:
    columns = range(result.nfields)
    return [tuple([result.get_value(row, c) for c in columns]) for row in range(result.ntuples)]


@dataclass
class Outcome:
    number: int
    problem: list[str] = field(default_factory=list)  # empty if the case passed
    paths: set[str] = field(default_factory=set)
    has_rows: bool = False


class StatementError(Exception):
    pass


class Client:
    def __init__(self) -> None:
        self.connection = connect()

    def overflows(self, script: list[str]) -> bool:
        try:
            self.connection.execute(";\n".join(script).encode())
        except psycopg.Error as error:
            self.connection.close()
            self.connection = connect()
            return isinstance(error, psycopg.errors.NumericValueOutOfRange)
        return False

    def answers(self, side: str, script: list[str]) -> list[tuple[str, list[Row]]]:
        """Sends a whole script at once, and returns the statements that gave rows, with those."""
        try:
            cursor = self.connection.execute(";\n".join(script).encode())
        except psycopg.Error as error:
            lost = self.connection.broken
            # A new session has no transaction or prepared statement left over.
            self.connection.close()
            self.connection = connect()
            what = "the server crashed, in this query or another client's" if lost else "error"
            raise StatementError(f"{side}: {what}: {error}") from error
        answers = []
        for statement in script:
            result = cursor.pgresult
            if result is not None and result.status == ExecStatus.TUPLES_OK:
                answers.append((statement, rows_of(result)))
            cursor.nextset()
        return answers

    def run(self, case: Case) -> Outcome:
        outcome = Outcome(case.number)
        explain = "EXPLAIN (FORMAT JSON, COSTS OFF)"
        if case.run.query.may_overflow and self.overflows(case.script("heap")):
            if not self.overflows(case.script("zoned")):
                outcome.problem = ["only the heap overflows"]
            return outcome
        try:
            heap = self.answers("heap", case.script("heap"))
            (_, plan), *zoned = self.answers("zoned", case.script("zoned", explain))
        except StatementError as error:
            outcome.problem = str(error).splitlines()
            return outcome

        outcome.paths = paths_taken(json.loads(plan[0][0] or b"")[0]["Plan"])
        outcome.has_rows = any(rows for _, rows in heap)
        for index, ((statement, expected), (_, actual)) in enumerate(zip(heap, zoned, strict=True)):
            if lines := differences(case.run.query, expected, actual):
                where = [f"in answer {index + 1}, of {statement}"] if len(heap) > 1 else []
                outcome.problem = [lines[0], *where, *lines[1:]]
                break
        return outcome

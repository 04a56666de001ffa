"""A history of one session.  A statement must succeed on both twins or on neither."""

import random
import re
import subprocess
from collections import Counter
from pathlib import Path

import psycopg

from thresholds import lowered_thresholds, set_commands

from .checks import DifferenceError, check_soundness
from .steps import SETUP, Column, State, Step, make_writable, next_step
from .values import Types

STEPS_IN_HISTORY = 80
CHANCE_OF_DUMP = 0.01
CHANCE_OF_SETTINGS = 0.1
ZONES = ("UTC", "America/New_York", "Australia/Lord_Howe", "Pacific/Apia")
SIDES = ("heap", "zoned")

# The least share of steps that must have each outcome, so that the test cannot go blunt unnoticed.
LEAST_SHARES = {
    "succeeded": 0.4,
    "failed on both sides": 0.1,
    "wrote files": 0.04,
    "left deleted rows": 0.15,
    "left offloaded files": 0.04,
    "refused by a file table": 0.02,
    "dump": 0.002,
}

COLUMNS = """
    SELECT quote_ident(attname), format_type(atttypid, atttypmod), attgenerated <> ''
    FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
    AND attname <> 'id' ORDER BY attnum"""
LABELS = "SELECT enumlabel FROM pg_enum WHERE enumtypid = 'mood'::regtype ORDER BY enumsortorder"
CONSTRAINTS = """
    SELECT quote_ident(conname) FROM pg_constraint
    WHERE conrelid = 't'::regclass AND contype = 'c' ORDER BY 1"""
ZONED = """
    SELECT oid FROM pg_class
    WHERE relkind = 'f' OR relam = (SELECT oid FROM pg_am WHERE amname = 'zoned')"""
STORED = f"SELECT relname FROM pg_class WHERE oid IN ({ZONED}) ORDER BY 1"
FILES = f"SELECT file FROM ({ZONED}) tables, zoned_files(oid)"
WITH_DELETED_ROWS = "SELECT zoned_table FROM zoned_tables WHERE deleted_rows > 0"
OFFLOADED = "SELECT zoned_table FROM zoned_tables WHERE bytes_outside > 0"

# What a file table may refuse, though a heap would do it.
REFUSAL = re.compile(
    r"cannot (update|delete from|truncate|insert into|change the values of .*) zoned table"
    r"|cannot archive .* is NOT VALID"
)


class MigrationsHistory:
    def __init__(
        self, seed: str, programs: Path, directory: str, has_files: bool, tally: Counter[str]
    ) -> None:
        self.rng = random.Random(seed)
        self.programs = programs
        self.directory = directory if has_files else None
        self.cold_places = [f"{directory}/cold", f"{directory}/colder"]
        self.tally = tally
        self.script: list[str] = []
        self.database = "history_a"
        self.connection = self.create_database()
        self.execute("CREATE EXTENSION zoned_fdw; CREATE SCHEMA heap; CREATE SCHEMA zoned")
        for side in SIDES:
            self.execute(f"SET search_path = {side}, public; {'; '.join(SETUP)}")
        # A row would be written to a pipe that mkdir may have closed.
        self.execute(f"COPY (SELECT LIMIT 0) TO PROGRAM 'mkdir -p {' '.join(self.cold_places)}'")
        if has_files:
            self.execute(make_writable(directory))

    def create_database(self) -> psycopg.Connection[tuple[object, ...]]:
        with psycopg.connect(autocommit=True) as connection:
            connection.execute(f"DROP DATABASE IF EXISTS {self.database} (FORCE)".encode())
            connection.execute(f"CREATE DATABASE {self.database}".encode())
        return psycopg.connect(dbname=self.database, autocommit=True, prepare_threshold=None)

    def execute(self, sql: str) -> int:
        """Returns the number of rows that the first statement has changed or found."""
        self.script.append(f"{sql};")
        return self.connection.execute(sql.encode()).rowcount

    def attempt(self, side: str, sql: str) -> int | psycopg.Error:
        self.execute(f"SET search_path = {side}, public")
        try:
            return self.execute(sql)
        except psycopg.Error as error:
            if self.connection.broken or (error.sqlstate or "XX").startswith("XX"):
                raise
            self.execute("ROLLBACK")
            return error

    def ask(self, side: str, sql: str, *parameters: str) -> list[tuple[str, ...]]:
        self.connection.execute(f"SET search_path = {side}, public".encode())
        rows = self.connection.execute(sql.encode(), parameters or None)
        return [tuple(map(str, row)) for row in rows]

    def names(self, sql: str) -> list[str]:
        return [name for (name,) in self.ask("heap", sql)]

    def state(self) -> State:
        columns = [Column(n, t, g == "True") for n, t, g in self.ask("heap", COLUMNS, "t")]
        fields = [(n, t) for n, t, _ in self.ask("heap", COLUMNS, "pair")]
        types = Types(self.names(LABELS), fields)
        constraints, stored = self.names(CONSTRAINTS), self.names(STORED)
        return State(
            self.rng, columns, types, constraints, stored, self.directory, self.cold_places
        )

    def take(self, step: Step) -> None:
        files = self.names(FILES)
        if self.rng.random() < CHANCE_OF_SETTINGS:
            settings = lowered_thresholds(self.rng, 0.3) | {"timezone": self.rng.choice(ZONES)}
            self.execute("; ".join(["RESET ALL", *set_commands(settings)]))
        actual = self.attempt("zoned", step.sql)
        if self.directory and isinstance(actual, psycopg.Error) and REFUSAL.match(str(actual)):
            self.tally["refused by a file table"] += 1
            return
        expected = self.attempt("heap", step.sql) if step.is_for_both else None
        # A statement may have several faults, of which either side may meet any first.
        failed = isinstance(expected, psycopg.Error) and isinstance(actual, psycopg.Error)
        if not failed and (isinstance(actual, psycopg.Error) or expected not in (None, actual)):
            raise DifferenceError(f"heap: {expected}\nzoned: {actual}")
        self.tally["failed on both sides" if failed else "succeeded"] += 1
        written = sorted(set(self.names(FILES)) - set(files))
        for file in written:
            self.execute(f"SELECT zoned_verify('{file}')")
        self.tally["wrote files"] += bool(written)
        self.tally["left deleted rows"] += bool(self.names(WITH_DELETED_ROWS))
        self.tally["left offloaded files"] += not self.directory and bool(self.names(OFFLOADED))

    def dump(self) -> None:
        """Goes on in a new database, restored from a dump of the present one."""
        self.script.append("-- The database is dumped and restored.")
        dump = subprocess.check_output([self.programs / "pg_dump", self.database])
        self.connection.close()
        self.database = "history_b" if self.database == "history_a" else "history_a"
        self.connection = self.create_database()
        restore = [self.programs / "psql", "-Xq", "-v", "ON_ERROR_STOP=1", self.database]
        subprocess.run(list(map(str, restore)), input=dump, check=True, capture_output=True)
        self.execute("SELECT zoned_claim('zoned.t')")
        self.tally["dump"] += 1

    def compare(self, sql: str) -> None:
        expected, actual = (sorted(self.ask(side, sql)) for side in SIDES)
        if expected != actual:
            only = sorted(set(expected) ^ set(actual))[:5]
            raise DifferenceError(f"{sql}\n{len(expected)} and {len(actual)} rows, with {only}")

    def run(self) -> None:
        for _ in range(STEPS_IN_HISTORY):
            if self.rng.random() < CHANCE_OF_DUMP:
                self.dump()
            else:
                self.take(next_step(self.state()))
            self.compare("SELECT t::text FROM t")
            self.compare("SELECT count(*), min(id), max(id), sum(id) FROM t")
            self.compare("SELECT id FROM t ORDER BY id DESC LIMIT 3")
            if (state := self.state()).columns:
                query = f"SELECT count(*), sum(id) FROM t WHERE {state.condition()}"
                if isinstance(self.attempt("heap", query), int):
                    self.compare(query)
        check_soundness(self.connection)

    def close(self) -> None:
        self.connection.close()

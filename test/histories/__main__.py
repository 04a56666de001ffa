"""Runs random histories of a zoned table and its heap twin.  scripts/test provides the server."""

import argparse
import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import psycopg

from thresholds import lowered_thresholds, set_commands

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
    "wrote files": 0.15,
    "left deleted rows": 0.15,
    "left offloaded files": 0.1,
    "refused by a file table": 0.02,
    "dump": 0.004,
}

COLUMNS = """
    SELECT quote_ident(attname), format_type(atttypid, atttypmod), attgenerated <> ''
    FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
    AND attname <> 'id' ORDER BY attnum"""
LABELS = "SELECT enumlabel FROM pg_enum WHERE enumtypid = 'mood'::regtype ORDER BY enumsortorder"
CONSTRAINTS = """
    SELECT quote_ident(conname) FROM pg_constraint
    WHERE conrelid = 't'::regclass AND contype = 'c' ORDER BY 1"""
STORED = "SELECT relname FROM pg_foreign_table JOIN pg_class ON oid = ftrelid ORDER BY 1"
FILES = "SELECT file FROM pg_foreign_table, zoned_files(ftrelid)"
WITH_DELETED_ROWS = "SELECT zoned_table FROM zoned_tables WHERE deleted_rows > 0"
OFFLOADED = "SELECT zoned_table FROM zoned_tables WHERE bytes_outside > 0"

# What a file table may refuse, though a heap would do it.
REFUSAL = re.compile(
    r"cannot (update|delete from|truncate|insert into|change the values of .*) zoned table"
    r"|cannot archive .* is NOT VALID"
)


class DifferenceError(Exception):
    pass


class History:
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
        expected = self.attempt("heap", step.sql) if step.is_for_both else 1
        # A statement may have several faults, of which either side may meet any first.
        failed = isinstance(expected, psycopg.Error) and isinstance(actual, psycopg.Error)
        if not failed and expected != actual:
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
        self.compare("SELECT problem FROM zoned_check('t')")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--programs", type=Path, required=True, help="where pg_dump and psql are")
    add("--directory", type=Path, required=True, help="where the server may keep files")
    add("--output", type=Path, required=True, help="where to save the scripts of failures")
    add("--seed", type=int, default=0)
    add("--count", type=int, default=40, help="how many histories to run")
    arguments = parser.parse_args()
    tally: Counter[str] = Counter()
    failures = 0

    for number in range(arguments.count):
        seed, directory = f"{arguments.seed} {number}", f"{arguments.directory}/{number}"
        history = History(seed, arguments.programs, directory, number % 3 == 2, tally)
        try:
            history.run()
        except (DifferenceError, psycopg.Error, subprocess.CalledProcessError) as error:
            failures += 1
            script = arguments.output / f"history_{number}.sql"
            script.write_text("\n".join(history.script))
            print(f"not ok - history {number}, whose script is {script}")
            for line in f"{error} {getattr(error, 'stderr', '')}".splitlines():
                print(f"#   {line}")
        history.connection.close()
    print(f"{'not ok' if failures else 'ok'} - {failures} of {arguments.count} histories differ")

    for outcome, least in LEAST_SHARES.items():
        share = tally[outcome] / (arguments.count * STEPS_IN_HISTORY)
        failures += share < least
        print(f"{'not ok' if share < least else 'ok'} - {share:.1%} of steps: {outcome}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

"""Verifies random writes, and compares them with the heap.  scripts/test provides the server."""

import argparse
import json
import random
import sys
from pathlib import Path

import psycopg

from thresholds import lowered_thresholds, set_commands

from .data import EXPRESSIONS, PRELUDE, Column, random_column

DATABASE = "zoned_writes"
CONDITIONS_PER_COLUMN = 6

# Answers that no map has had a part in say little about the maps.
LEAST_SHARE_PRUNED = 0.15


class DifferenceError(Exception):
    pass


def quote(text: object) -> str:
    return "NULL" if text is None else "'" + str(text).replace("'", "''") + "'"


# Each part is a column, and an expression with {} in that column's place.
Key = list[tuple[Column, str]]


def random_keys(rng: random.Random, columns: list[Column]) -> list[Key]:
    fit = [column for column in columns if "locate" in column.kind.statistics]
    return [
        [
            (column, rng.choice(["{}", *EXPRESSIONS.get(column.kind.type, ())]))
            for column in rng.sample(fit, rng.randint(1, min(3, len(fit))))
        ]
        for _ in range(rng.randint(0, 2) if fit else 0)
    ]


def parts_of(key: Key) -> list[str]:
    return [expression.format(column.name) for column, expression in key]


def random_locate(rng: random.Random) -> dict[str, object]:
    """A high fpp makes keys share their slots."""
    return {
        "fn": "locate",
        "fpp": rng.choice([0.0001, 0.01, 0.5]),
        "max_share": rng.choice([1, 1, 0.2, 0.002]),
    }


def map_of_key(rng: random.Random, key: Key) -> dict[str, object]:
    return {
        "zone_len": rng.choice([None, 1, 1, 3, 64, 777]),
        "aggregates": [random_locate(rng)],
        "columns": [column.name for column, _ in key],
        "key": ", ".join(part.format(f"${i + 1}") for i, (_, part) in enumerate(key)),
    }


def random_maps(rng: random.Random, columns: list[Column], keys: list[Key]) -> str | None:
    if rng.random() < 0.25:
        return None
    maps = [map_of_key(rng, key) for key in keys]
    for _ in range(rng.randint(1, 4)):
        column = rng.choice(columns)
        choices = ["null_count", *column.kind.statistics]
        statistics = rng.sample(choices, rng.randint(1, min(3, len(choices))))
        names = [c.name for c in columns if set(statistics) <= {"null_count", *c.kind.statistics}]
        zone_len = rng.choice([None, 2, 8, 16, 100, 128, 1000])
        if "locate" in statistics:
            zone_len = rng.choice([zone_len, 1, 7])
        aggregates = [random_locate(rng) if name == "locate" else name for name in statistics]
        maps.append({"zone_len": zone_len, "aggregates": aggregates, "columns": names})
    rng.shuffle(maps)
    return json.dumps(maps)


class Write:
    def __init__(self, connection: psycopg.Connection[tuple[object, ...]], seed: str) -> None:
        self.connection = connection
        self.rng = random.Random(seed)
        self.script: list[str] = []
        self.conditions = 0
        self.pruned = 0

    def execute(self, sql: str) -> list[tuple[object, ...]]:
        self.script.append(f"{sql};")
        cursor = self.connection.execute(sql.encode())
        return cursor.fetchall() if cursor.description else []

    def compare(self, query: str) -> None:
        """The query has TABLE in the place of the table's name."""
        heap, zoned = (self.execute(query.replace("TABLE", side, 1)) for side in ("heap", "zoned"))
        if heap != zoned:
            raise DifferenceError(f"{query}\nheap: {heap}\nzoned: {zoned}")

    def write(self, columns: list[Column], keys: list[Key], directory: Path) -> None:
        rng = self.rng
        maps = random_maps(rng, columns, keys)
        declared = ", ".join(["n int", *(f"{c.name} {c.kind.type}" for c in columns)])
        self.execute(
            "; ".join(["RESET ALL", *set_commands(lowered_thresholds(rng, rng.random() / 2))])
        )
        if rng.random() < 0.6:
            file = quote(directory / "write.zoned")
            chunk_rows = rng.choice(["NULL", "50", "512", "3000"])
            self.execute(f"SELECT zoned_write({file}, 'TABLE heap', {quote(maps)}, {chunk_rows})")
            self.execute(
                f"CREATE FOREIGN TABLE zoned ({declared}) SERVER zoned OPTIONS (file {file})"
            )
        else:
            self.execute(f"CREATE TABLE zoned ({declared}) USING zoned")
            self.execute(f"SELECT zoned_set('zoned', maps => {quote(maps)})")
            indexes = [f"CREATE INDEX ON zoned ({', '.join(parts_of(key))})" for key in keys]
            for condition in "n % 1000 < 900", "n % 1000 >= 900":
                # The first index comes before any file, and the second adds its maps to one.
                if indexes:
                    self.execute(indexes.pop())
                self.execute(f"INSERT INTO zoned SELECT * FROM heap WHERE {condition}")
                self.execute("SELECT zoned_archive('zoned')")
            self.verify()
            self.execute("SELECT zoned_compact('zoned')")
        self.verify()

    def verify(self) -> None:
        self.execute("SELECT zoned_verify(file) FROM zoned_files('zoned')")

    def look_up(self, column: Column, rows: int) -> None:
        ((value,),) = self.execute(
            f"SELECT {column.name}::text FROM heap WHERE n = {self.rng.randrange(rows)}"
        )
        condition = f"{column.name} {self.rng.choice(column.kind.operators)} {quote(value)}"
        if value is None:
            condition = f"{column.name} IS NULL"
        self.search(condition)

    def look_up_key(self, key: Key, rows: int) -> None:
        """Takes the values of two rows, so that some combinations of them are in no row."""
        parts = parts_of(key)
        texts = ", ".join(f"{part}::text" for part in parts)
        first, second = (
            self.execute(f"SELECT {texts} FROM heap WHERE n = {self.rng.randrange(rows)}")[0]
            for _ in range(2)
        )
        condition = " AND ".join(
            f"{part} IN ({', '.join(map(quote, self.rng.choice([[a], [a], [b], [a, b]])))})"
            for part, a, b in zip(parts, first, second, strict=True)
        )
        forms = ["{}", "{}", "{}", "({}) OR n = 5", "NOT ({})", "({}) IS NULL"]
        self.search(self.rng.choice(forms).format(condition))

    def search(self, condition: str) -> None:
        self.compare(f"SELECT count(*), sum(n) FROM TABLE WHERE {condition}")
        plan = self.execute(f"EXPLAIN ANALYZE SELECT FROM zoned WHERE {condition}")
        self.conditions += 1
        self.pruned += any(
            "Rows Pruned" in str(line) and "Rows Pruned: 0" not in str(line) for line in plan
        )

    def run(self, directory: Path) -> None:
        """Its transaction is rolled back, which also takes the file away."""
        rows = self.rng.choice([1, 70, 1500, 5000, 9000])
        columns = [random_column(self.rng, f"c{i}", rows) for i in range(self.rng.randint(1, 5))]
        self.execute("BEGIN")
        self.execute(
            f"CREATE TABLE heap AS SELECT n, {', '.join(f'{c.sql} {c.name}' for c in columns)}"
            f" FROM generate_series(0, {rows - 1}) n"
        )
        keys = random_keys(self.rng, columns)
        self.write(columns, keys, directory)
        self.compare("SELECT count(*), sum(hashtext(t::text)) FROM TABLE t")
        for column in columns:
            if "sum" in column.kind.statistics:
                name = column.name
                self.compare(f"SELECT sum({name}), min({name}), count({name}) FROM TABLE")
            for _ in range(CONDITIONS_PER_COLUMN):
                self.look_up(column, rows)
        for key in keys:
            for _ in range(CONDITIONS_PER_COLUMN):
                self.look_up_key(key, rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--directory", type=Path, required=True, help="where the server may keep files")
    add("--output", type=Path, required=True, help="where to save the scripts of failures")
    add("--seed", type=int, default=0)
    add("--count", type=int, default=200, help="how many tables to write")
    arguments = parser.parse_args()
    with psycopg.connect(autocommit=True) as first:
        first.execute(f"CREATE DATABASE {DATABASE}".encode())
    connection = psycopg.connect(dbname=DATABASE, autocommit=True, prepare_threshold=None)
    connection.execute(f"CREATE EXTENSION zoned_fdw; CREATE EXTENSION pg_trgm; {PRELUDE}".encode())
    failures = conditions = pruned = 0

    for number in range(arguments.count):
        write = Write(connection, f"{arguments.seed} {number}")
        try:
            write.run(arguments.directory)
        except (DifferenceError, psycopg.Error) as error:
            failures += 1
            script = arguments.output / f"write_{number}.sql"
            script.write_text("\n".join([f"{PRELUDE};", *write.script]))
            print(f"not ok - write {number}, whose script is {script}")
            print("".join(f"#   {line}\n" for line in str(error).splitlines()), end="")
        if connection.closed:
            print("not ok - the server is gone")
            return 1
        connection.execute("ROLLBACK")
        conditions += write.conditions
        pruned += write.pruned

    share = pruned / max(conditions, 1)
    print(f"{'not ok' if failures else 'ok'} - {failures} of {arguments.count} writes differ")
    print(f"{'ok' if share >= LEAST_SHARE_PRUNED else 'not ok'} - {share:.1%} of conditions prune")
    return 1 if failures or share < LEAST_SHARE_PRUNED else 0


if __name__ == "__main__":
    sys.exit(main())

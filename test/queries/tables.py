"""The kinds of table.  Each zoned.NAME has the rows of the plain table heap.NAME.

Queries name just NAME, and search_path decides which side they ask.  Zones and chunks are tiny,
so that a small table has many of both.
"""

import json
import random
import re
from collections.abc import Callable, Iterator

from thresholds import lowered_thresholds, set_commands

from .columns import COLUMNS, KEYS, NAMES, PRELUDE, ROWS

BOUNDS = ["min", "max", "null_count"]

KEYED_MAPS: list[dict[str, object]] = [
    {"zone_len": zone_len, "aggregates": ["locate"], "columns": columns, "key": key}
    for zone_len, (columns, key) in zip((1, 13, None, 1), KEYS, strict=True)
]

# None leaves the choice to the writer.
MAPS: dict[str, list[dict[str, object]] | None] = {
    "bounds": [{"zone_len": 64, "aggregates": BOUNDS}],
    "sums": [{"aggregates": [*BOUNDS, "sum"]}],
    "layers": [
        {"zone_len": 300, "aggregates": ["set"], "columns": ["few", "label", "mood", "step"]},
        {"zone_len": 37, "aggregates": BOUNDS},
        {"zone_len": 128, "aggregates": ["bloom"], "columns": ["link", "trace", "note", "big"]},
        {"zone_len": 200, "aggregates": ["tokens"], "columns": ["tags"]},
    ],
    # In the third map many values share a slot, and common ones are left out.
    "located": [
        {"zone_len": 1, "aggregates": ["locate"], "columns": ["link", "holes", "big", "trace"]},
        {"zone_len": 37, "aggregates": BOUNDS},
        {"zone_len": 7, "aggregates": [{"fn": "locate", "fpp": 0.3, "max_share": 0.05}]},
        *KEYED_MAPS,
    ],
    "chosen": None,
    "none": [],
}


def quote(text: str | None) -> str:
    return "NULL" if text is None else "'" + text.replace("'", "''") + "'"


class Builder:
    """Writes the statements that build one table out of its twin's rows."""

    def __init__(self, name: str, seed: int) -> None:
        self.name = name
        self.rng = random.Random(f"{seed} {name}")

    def declarations(self, dropped: bool = False) -> str:
        """The columns in an order of their own, and perhaps one more that is to be dropped."""
        columns = [column.declaration for column in COLUMNS] + ["dropped int"] * dropped
        self.rng.shuffle(columns)
        return ", ".join(columns)

    def rows(self, condition: str, names: list[str] = NAMES) -> str:
        return f"SELECT {', '.join(names)} FROM heap.{self.name} WHERE {condition} ORDER BY id"

    def twin(self) -> Iterator[str]:
        table = f"heap.{self.name}"
        yield f"CREATE TABLE {table} ({', '.join(column.declaration for column in COLUMNS)})"
        yield (
            f"INSERT INTO {table} SELECT {', '.join(column.formula for column in COLUMNS)}\n"
            f"FROM generate_series(0, {ROWS - 1}) n, CAST({self.rng.randrange(10**9)} AS int8) salt"
        )
        for name in ("id", "link", "near", "step"):
            yield f"CREATE INDEX ON {table} ({name})"
        yield f"ANALYZE {table}"

    def file(self, part: str, condition: str, maps: str, chunk_by: str | None = None) -> str:
        query = self.rows(condition, self.rng.sample(NAMES, len(NAMES)))
        spec = None if MAPS[maps] is None else json.dumps(MAPS[maps])
        return (
            f"SELECT FROM zoned_write('queries_{self.name}{part}.zoned', {quote(query)},\n"
            f"    maps => {quote(spec)}, chunk_rows => {self.rng.choice([50, 100, 128, 256])},"
            f" chunk_by => {quote(chunk_by)}, overwrite => true)"
        )

    def foreign(self, part: str = "", glob: str = "") -> Iterator[str]:
        table = f"zoned.{self.name}{part}"
        yield (
            f"CREATE FOREIGN TABLE {table} ({self.declarations(dropped=True)})\n"
            f"SERVER zoned OPTIONS (file 'queries_{self.name}{part}{glob}.zoned')"
        )
        yield f"ALTER FOREIGN TABLE {table} DROP dropped"

    def local(self, part: str = "", clause: str = "") -> Iterator[str]:
        yield f"CREATE TABLE zoned.{self.name}{part} ({self.declarations(dropped=True)}) {clause}"
        yield f"ALTER TABLE zoned.{self.name}{part} DROP dropped"

    def zoned_part(self, part: str, condition: str, maps: str) -> Iterator[str]:
        yield self.file(part, condition, maps)
        yield from self.foreign(part)

    def stored(self, part: str, conditions: list[str], maps: str, order: str = "") -> Iterator[str]:
        """A stored table, with a file for the rows of each condition."""
        table = f"zoned.{self.name}{part}"
        spec = quote(json.dumps(MAPS[maps]))
        yield f"CREATE TABLE {table} ({self.declarations(dropped=True)}) USING zoned"
        yield f"SELECT zoned_set('{table}', maps => {spec}, order_by => {quote(order)})"
        for condition in conditions:
            yield self.insert(part, condition)
            yield f"SELECT FROM zoned_archive('{table}')"
        yield f"ALTER TABLE {table} DROP dropped"

    def insert(self, part: str, condition: str) -> str:
        return f"INSERT INTO zoned.{self.name}{part} ({', '.join(NAMES)}) {self.rows(condition)}"

    def heap_part(self, part: str, condition: str) -> Iterator[str]:
        table = f"zoned.{self.name}{part}"
        yield from self.local(part)
        yield self.insert(part, condition)
        yield f"CREATE INDEX ON {table} (id)"
        yield f"ANALYZE {table}"

    def attach(self, part: str, bound: str, parent: str = "") -> str:
        table = f"zoned.{self.name}"
        return f"ALTER TABLE {table}{parent} ATTACH PARTITION {table}{part} {bound}"


def layered(table: Builder) -> Iterator[str]:
    yield from table.zoned_part("", "true", "layers")


def located(table: Builder) -> Iterator[str]:
    yield from table.zoned_part("", "true", "located")


def summed(table: Builder) -> Iterator[str]:
    """Zones end where a column's value changes, and can answer aggregates."""
    yield table.file("", "true", "sums", chunk_by="step / 3")
    yield from table.foreign()
    yield f"ANALYZE zoned.{table.name}"


def chosen(table: Builder) -> Iterator[str]:
    yield from table.zoned_part("", "true", "chosen")


def stacked(table: Builder) -> Iterator[str]:
    """Files that do not overlap, and whose names are not in the order of their rows."""
    yield table.file("_1", "id >= 700 AND id < 1410", "bounds")
    yield table.file("_2", "false", "bounds")
    yield table.file("_3", "id < 700", "sums")
    yield table.file("_4", "id >= 1410", "bounds")
    yield from table.foreign(glob="_*")


def overlapping(table: Builder) -> Iterator[str]:
    """Files that each span the whole table, with different maps or none."""
    yield table.file("_1", "id % 5 < 2", "bounds")
    yield table.file("_2", "id % 5 = 2", "none")
    yield table.file("_3", "id % 5 = 3", "layers")
    yield table.file("_4", "id % 5 = 4", "located")
    yield from table.foreign(glob="_*")


def by_range(table: Builder) -> Iterator[str]:
    yield from table.local(clause="PARTITION BY RANGE (id)")
    yield from table.zoned_part("_old", "id < 810", "sums")
    yield table.attach("_old", "FOR VALUES FROM (MINVALUE) TO (810)")
    yield table.file("_middle_1", "id >= 810 AND id < 1600 AND id % 2 = 0", "bounds")
    yield table.file("_middle_2", "id >= 810 AND id < 1600 AND id % 2 = 1", "bounds")
    yield from table.foreign("_middle", glob="_*")
    yield table.attach("_middle", "FOR VALUES FROM (810) TO (1600)")
    yield from table.heap_part("_new", "id >= 1600")
    yield table.attach("_new", "FOR VALUES FROM (1600) TO (MAXVALUE)")
    yield f"ANALYZE zoned.{table.name}"


def by_list(table: Builder) -> Iterator[str]:
    yield from table.local(clause="PARTITION BY LIST (few)")
    yield from table.zoned_part("_one", "few = 1", "bounds")
    yield table.attach("_one", "FOR VALUES IN (1)")
    yield from table.heap_part("_even", "few IN (0, 4)")
    yield table.attach("_even", "FOR VALUES IN (0, 4)")
    yield from table.zoned_part("_rest", "few NOT IN (0, 1, 4)", "layers")
    yield table.attach("_rest", "DEFAULT")


def two_levels(table: Builder) -> Iterator[str]:
    """Its upper bounds are those of by_range, so that the two can be joined partition-wise."""
    yield from table.local(clause="PARTITION BY RANGE (id)")
    yield from table.local("_old", "PARTITION BY LIST (flag)")
    yield table.attach("_old", "FOR VALUES FROM (MINVALUE) TO (810)")
    yield from table.zoned_part("_old_yes", "id < 810 AND flag IS NOT FALSE", "bounds")
    yield table.attach("_old_yes", "FOR VALUES IN (true, NULL)", parent="_old")
    yield from table.heap_part("_old_no", "id < 810 AND NOT flag")
    yield table.attach("_old_no", "FOR VALUES IN (false)", parent="_old")
    yield from table.zoned_part("_middle", "id >= 810 AND id < 1600", "sums")
    yield table.attach("_middle", "FOR VALUES FROM (810) TO (1600)")
    yield from table.zoned_part("_new", "id >= 1600", "bounds")
    yield table.attach("_new", "FOR VALUES FROM (1600) TO (MAXVALUE)")


def united(table: Builder) -> Iterator[str]:
    yield from table.zoned_part("_1", "near < 900", "bounds")
    yield from table.heap_part("_2", "near >= 900 AND near < 1200")
    yield from table.zoned_part("_3", "near >= 1200", "sums")
    branches = [f"SELECT {', '.join(NAMES)} FROM zoned.{table.name}_{part}" for part in (1, 2, 3)]
    yield f"CREATE VIEW zoned.{table.name} AS {' UNION ALL '.join(branches)}"


def inherited(table: Builder) -> Iterator[str]:
    yield from table.heap_part("", "id % 7 = 0")
    yield from table.zoned_part("_1", "id % 7 > 0 AND id < 1000", "layers")
    yield from table.zoned_part("_2", "id % 7 > 0 AND id >= 1000", "bounds")
    for part in (1, 2):
        yield f"ALTER TABLE zoned.{table.name}_{part} INHERIT zoned.{table.name}"


def stored(table: Builder) -> Iterator[str]:
    yield from table.stored("", ["id % 3 = 0", "id % 3 > 0"], "layers", order="few DESC, near")


def keyed(table: Builder) -> Iterator[str]:
    """An application's table: it has keys and indexes, and hot rows among the archived ones."""
    name = f"zoned.{table.name}"
    yield from table.heap_part("", "id % 4 > 0 AND id < 1700")
    yield f"ALTER TABLE {name} ADD PRIMARY KEY (id), ADD EXCLUDE ((id + 1) WITH =)"
    for column in ("link", "near", "step"):
        yield f"CREATE INDEX ON {name} ({column})"
    yield f"SELECT FROM zoned_archive('{name}', maps => {quote(json.dumps(MAPS['layers']))})"
    yield table.insert("", "id % 4 = 0 OR id >= 1700")
    yield f"UPDATE {name} SET few = few WHERE id % 13 = 0"
    yield f"VACUUM ANALYZE {name}"


def indexed(table: Builder) -> Iterator[str]:
    """The writer chooses its maps from indexes, of which some come after the rows are archived."""
    name = f"zoned.{table.name}"
    indexes = ["link", "holes", "trace", "code, few"]
    indexes += [re.sub(r"\$(\d)", r"{\1}", key).format("", *columns) for columns, key in KEYS]
    table.rng.shuffle(indexes)
    yield from table.heap_part("", "id % 9 > 0")
    yield from (f"CREATE INDEX ON {name} ({index})" for index in indexes[::2])
    yield f"SELECT FROM zoned_archive('{name}')"
    yield from (f"CREATE INDEX ON {name} ({index})" for index in indexes[1::2])
    yield table.insert("", "id % 9 = 0")
    yield f"UPDATE {name} SET few = few WHERE id % 13 = 0"
    yield f"ANALYZE {name}"


def keyed_parts(table: Builder) -> Iterator[str]:
    """The same in partitions, with the bounds of by_range.  The last is still a heap."""
    name = f"zoned.{table.name}"
    yield from table.local(clause="PARTITION BY RANGE (id)")
    yield f"ALTER TABLE {name} ADD PRIMARY KEY (id)"
    yield f"CREATE INDEX ON {name} (link)"
    for part, low, high in ("_1", "MINVALUE", 810), ("_2", 810, 1600), ("_3", 1600, "MAXVALUE"):
        yield from table.local(part)
        yield f"ALTER TABLE {name}{part} ALTER id SET NOT NULL"
        yield table.attach(part, f"FOR VALUES FROM ({low}) TO ({high})")
    yield table.insert("", "id % 10 > 0")
    maps = quote(json.dumps(MAPS["sums"]))
    for part in "_1", "_2":
        yield f"SELECT FROM zoned_archive('{name}{part}', maps => {maps})"
    yield table.insert("", "id % 10 = 0")
    yield f"UPDATE {name} SET few = few WHERE id % 17 = 0"
    yield f"ANALYZE {name}"


def unarchived(table: Builder) -> Iterator[str]:
    """A stored table whose rows are all hot."""
    yield from table.stored("", [], "bounds")
    yield f"CREATE INDEX ON zoned.{table.name} (id)"
    yield table.insert("", "true")


def listed(table: Builder) -> Iterator[str]:
    """So many files that the table's list rules them out."""
    yield from table.stored("", [f"id * 35 / {ROWS} = {n}" for n in range(35)], "bounds")


def changed(table: Builder) -> Iterator[str]:
    """Its files also hold rows that have been deleted: scattered, in runs, and at the extremes."""
    name = f"zoned.{table.name}"
    names = ", ".join(NAMES)
    wrong = {"id": "id * 2 - 1000", "near": "-near", "big": "NULL", "few": "9"}
    altered = ", ".join(wrong.get(column, column) for column in NAMES)
    doomed = "id % 11 = 0 OR id BETWEEN 600 AND 800 OR id < 3"
    yield from table.stored("", [], "sums")
    yield f"ALTER TABLE {name} ADD doomed bool"
    for half in ("id < 1300", "id >= 1300"):
        yield (
            f"INSERT INTO {name} ({names}, doomed)\n"
            f"SELECT {names}, doomed FROM (\n"
            f"    SELECT *, id AS place, false AS doomed FROM ({table.rows(half)}) kept UNION ALL\n"
            f"    SELECT {altered}, id, true FROM heap.{table.name} WHERE {half} AND ({doomed})\n"
            ") both_kinds ORDER BY place"
        )
        yield f"SELECT FROM zoned_archive('{name}')"
    yield f"DELETE FROM {name} WHERE doomed"
    yield f"UPDATE {name} SET doomed = NULL WHERE id BETWEEN 1500 AND 1550"
    yield f"ALTER TABLE {name} DROP doomed"


def archived(table: Builder) -> Iterator[str]:
    """A view over a live table, one of whose partitions is archived in place, and its target."""
    name = f"zoned.{table.name}"
    yield from table.local("_live", "PARTITION BY RANGE (id)")
    for part, low, high in ("_1", 0, 810), ("_2", 810, 1600), ("_3", 1600, ROWS):
        yield from table.heap_part(part, f"id >= {low} AND id < {high}")
        yield table.attach(part, f"FOR VALUES FROM ({low}) TO ({high})", parent="_live")
    maps = quote(json.dumps(MAPS["bounds"]))
    yield f"SELECT FROM zoned_archive('{name}_1', maps => {maps}, target => '{name}_history')"
    yield f"SELECT FROM zoned_archive('{name}_2', maps => {maps})"
    yield f"UPDATE {name}_live SET few = few WHERE id % 9 = 0"
    branches = [f"SELECT {', '.join(NAMES)} FROM {name}_{part}" for part in ("live", "history")]
    yield f"CREATE VIEW {name} AS {' UNION ALL '.join(branches)}"


def recorded(table: Builder) -> Iterator[str]:
    """A partition archived to a file and a writable one, whose columns have since swapped names."""
    name = f"zoned.{table.name}"
    maps = quote(json.dumps(MAPS["bounds"]))
    swap = [("id", "spare"), ("link", "id"), ("spare", "link")]
    yield (
        "DO $$ BEGIN EXECUTE format('COPY (SELECT) TO PROGRAM %L', format(\n"
        "    'cd %L && rm -rf queries_recorded && mkdir -p queries_recorded/new',\n"
        "    current_setting('zoned_fdw.directory'))); END $$"
    )
    yield from table.local(clause="PARTITION BY RANGE (step)")
    yield from table.heap_part("_old", "step < 30")
    yield table.attach("_old", "FOR VALUES FROM (MINVALUE) TO (30)")
    yield f"SELECT FROM zoned_archive('{name}_old', 'queries_recorded/old', {maps})"
    yield (
        f"CREATE FOREIGN TABLE {name}_new PARTITION OF {name} DEFAULT\n"
        f"SERVER zoned OPTIONS (file 'queries_recorded/new', writable 'true', maps {maps})"
    )
    for low, high in (30, 50), (50, ROWS):
        rows = table.rows(f"step >= {low} AND step < {high}")
        names = [{"id": "link", "link": "id"}.get(n, n) if low == 50 else n for n in NAMES]
        yield f"INSERT INTO {name} ({', '.join(names)}) {rows}"
        yield from (f"ALTER TABLE {name} RENAME {old} TO {new}" for old, new in swap)


# A table is named after its function.  The numbers say how often a query picks it.
TABLES: dict[Callable[[Builder], Iterator[str]], float] = {
    layered: 3,
    located: 3,
    summed: 3,
    chosen: 1,
    stacked: 3,
    overlapping: 2,
    by_range: 2,
    by_list: 1,
    two_levels: 1,
    united: 1,
    inherited: 1,
    stored: 2,
    keyed: 4,
    indexed: 3,
    keyed_parts: 2,
    unarchived: 0.5,
    listed: 1,
    changed: 3,
    archived: 2,
    recorded: 2,
}


def setup_statements(seed: int) -> Iterator[str]:
    """Fills an empty database in which zoned_fdw.directory is set."""
    yield "CREATE EXTENSION zoned_fdw"
    yield "CREATE SCHEMA heap"
    yield "CREATE SCHEMA zoned"
    yield from PRELUDE
    for build in TABLES:
        table = Builder(build.__name__, seed)
        yield from table.twin()
        yield from set_commands(lowered_thresholds(table.rng, 0.2))
        yield from build(table)
        yield "RESET ALL"
    yield "SELECT zoned_verify(file) FROM zoned_tables, zoned_files(zoned_table)"

"""Measures the constants of the cost model, and prints them beside those in the source.

A cost has no unit of its own.  We time some ordinary plans on a heap to learn how many
nanoseconds PostgreSQL's costs stand for on this machine, and express our own times in those.
Each constant comes from the difference between two queries that differ only in that work.
"""

import json
import re
from pathlib import Path
from statistics import geometric_mean

import zoned
from database import Connection, connect, create_database, progress, value
from report import number, table
from system import median_ms

DATABASE = "costs"
ROWS = 2_000_000
FILES = 400
LOOPS = 500
BEST_ROWS = 50_000
SHORT_ZONE = 16
NARROW_VALUES = 8
CPU_OPERATOR_COST = 0.0025
PAGE_BYTES = 8192
ROOT = Path(__file__).parent.parent

COLUMNS = "k int8, narrow int4, wide int8, a int4, b int4, c int4, d int4, many int4, s text"
SOURCE = """
SELECT k, (hashint8extended(k, 1) & 7)::int4 AS narrow, hashint8extended(k, 2) >> 2 AS wide,
       (hashint8extended(k, 3) & 65535)::int4 AS a, (hashint8extended(k, 4) & 65535)::int4 AS b,
       (hashint8extended(k, 5) & 65535)::int4 AS c, (hashint8extended(k, 6) & 65535)::int4 AS d,
       ((hashint8extended(k, 7) & 16383) * 1000)::int4 AS many,
       '/api/items/' || (hashint8extended(k, 8) & 1048575) AS s
FROM generate_series(1, %s::int8) k"""

# Returns no row, so that neither the client nor another node takes any time.
DISCARD = " OFFSET 1000000000"


def bounds(zone_len: int) -> dict[str, object]:
    return {"zone_len": zone_len, "aggregates": ["min", "max"]}


class Stopwatch:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def ns(self, sql: str, **settings: str) -> float:
        """The time to execute a query, without planning it."""
        for name, setting in settings.items():
            self.connection.execute(f"SET {name} = {setting}")
        self.connection.execute(f"PREPARE timed AS {sql}")
        ms = median_ms(self.connection.execute, "EXECUTE timed")
        self.connection.execute("DEALLOCATE timed")
        for name in settings:
            self.connection.execute(f"RESET {name}")
        return ms * 1e6

    def more_ns(self, sql: str, than: str) -> float:
        return self.ns(sql) - self.ns(than)

    def plan(self, sql: str, options: str = "COSTS") -> dict[str, float]:
        explained = value(self.connection, f"EXPLAIN ({options}, FORMAT JSON) {sql}")
        plan: dict[str, float] = explained[0]["Plan"]
        return plan

    def pages(self, sql: str) -> float:
        return self.plan(sql, "ANALYZE")["Bytes Read"] / PAGE_BYTES


def declare(connection: Connection, name: str, path: Path) -> None:
    connection.execute(
        f"CREATE FOREIGN TABLE {name} ({COLUMNS}) SERVER zoned OPTIONS (file %s)", [str(path)]
    )


def write(connection: Connection, file: Path, query: str, maps: list[dict[str, object]]) -> None:
    connection.execute(
        "SELECT zoned_write(%s, %s, %s, overwrite => true)", [str(file), query, json.dumps(maps)]
    )


def load(connection: Connection, directory: Path) -> None:
    progress("costs: loading")
    connection.execute("DROP TABLE IF EXISTS heap, keys")
    connection.execute(f"CREATE TABLE heap AS {SOURCE}", [ROWS])
    connection.execute("CREATE TABLE keys AS SELECT generate_series(1, 10000) AS a")
    connection.execute("VACUUM (FREEZE, ANALYZE) heap, keys")

    for name, maps in {"bare": [], "fine": [bounds(8192)], "finest": [bounds(SHORT_ZONE)]}.items():
        write(connection, directory / f"costs_{name}.zoned", "TABLE heap", maps)
        declare(connection, name, directory / f"costs_{name}.zoned")

    ids: dict[str, object] = {
        "zone_len": 65536,
        "aggregates": [{"fn": "bloom", "fpp": 0.00001}],
        "columns": ["wide"],
    }
    connection.execute("CREATE TEMP TABLE sample AS TABLE heap LIMIT 20000")
    for i in range(FILES):
        write(connection, directory / f"costs_{i:03}.zoned", "TABLE sample", [bounds(8192), ids])
    declare(connection, "files", directory / "costs_[0-9][0-9][0-9].zoned")
    declare(connection, "ten_files", directory / "costs_00[0-9].zoned")


def operator_ns(watch: Stopwatch) -> float:
    """How long cpu_operator_cost is, in a scan, a hash join and a sort of a heap."""
    queries = [
        "SELECT FROM heap WHERE a < 0",
        "SELECT FROM heap JOIN keys USING (a)" + DISCARD,
        "SELECT FROM (SELECT FROM heap ORDER BY a LIMIT 100) q" + DISCARD,
    ]
    per_cost = geometric_mean(watch.ns(sql) / watch.plan(sql)["Total Cost"] for sql in queries)
    return per_cost * CPU_OPERATOR_COST


def measure_reading(watch: Stopwatch, operator: float) -> dict[str, float]:
    narrow = "SELECT FROM bare WHERE a = 7"
    wide = "SELECT FROM bare WHERE wide = 7"
    text = "SELECT FROM bare WHERE s LIKE '%items/7'"
    page = watch.more_ns(wide, narrow) / (watch.pages(wide) - watch.pages(narrow))

    def per_value(sql: str) -> float:
        return (watch.ns(sql) - watch.pages(sql) * page) / ROWS

    def column_ns(columns: str, count: int) -> float:
        sql = f"SELECT {columns} FROM bare"
        more = watch.more_ns(sql + DISCARD, "SELECT FROM bare" + DISCARD)
        return (more - watch.pages(sql) * page) / ROWS / count

    scattered = "FROM bare WHERE a IN (7, 8)"
    fetched = 4 * watch.plan(f"SELECT {scattered}", "ANALYZE")["Actual Rows"]
    fetching = watch.more_ns(f"SELECT b, c, wide, s {scattered}", f"SELECT {scattered}")
    by_row = watch.more_ns("SELECT FROM bare WHERE int4larger(a, b) < 0", narrow)
    vector, string = per_value("SELECT FROM bare WHERE k = 7"), per_value(text)
    return {
        "PAGE_COST": page,
        "VECTOR_COST": vector,
        "STRING_COST": string,
        "FETCH_COST": fetching / fetched,
        "ROW_COST": watch.ns("SELECT FROM bare" + DISCARD) / ROWS,
        "DATUM_COST": column_ns("a, b, c, d", 4) - vector,
        "COPIED_DATUM_COST": column_ns("s", 1) - string,
        "ROW_FILTER_COST": by_row / ROWS - 2 * operator,
    }


def measure_opening(watch: Stopwatch) -> dict[str, float]:
    def lookups(table: str, loops: int) -> str:
        return (
            f"SELECT FROM generate_series(1, {loops}::int8) n,"
            f" LATERAL (SELECT FROM {table} WHERE wide = n OFFSET 0) q"
        )

    footer = watch.more_ns("SELECT FROM files WHERE k < 0", "SELECT") / FILES
    rescans = watch.more_ns(lookups("ten_files", LOOPS), lookups("ten_files", 1))
    zones = watch.ns("SELECT FROM finest WHERE wide = (SELECT max(wide) FROM fine)")
    return {
        "FOOTER_COST": footer,
        "MAPS_COST": watch.more_ns(lookups("files", 1), "SELECT") / FILES - footer,
        "RESCAN_COST": rescans / (10 * LOOPS),
        "ZONE_COST": zones / (ROWS / SHORT_ZONE),
    }


def measure_aggregating(watch: Stopwatch, vector: float) -> dict[str, float]:
    one = "SELECT sum(a) FROM bare GROUP BY narrow"
    three = "SELECT sum(a), min(a), max(a) FROM bare GROUP BY narrow"
    few = "SELECT count(*) FROM bare GROUP BY narrow"
    many = "SELECT count(*) FROM bare GROUP BY many" + DISCARD
    glances = "SELECT k FROM fine ORDER BY many, k LIMIT 500"
    ties = "SELECT k FROM fine ORDER BY narrow, k LIMIT 1"
    best = f"SELECT FROM (SELECT k FROM fine ORDER BY k LIMIT {BEST_ROWS}) q" + DISCARD
    return {
        "ACCUMULATE_COST": watch.more_ns(three, one) / ROWS / 2,
        "FEW_GROUPS_COST": watch.ns(few) / ROWS - vector,
        "MANY_GROUPS_COST": watch.ns(many) / ROWS - vector,
        "RANK_COST": watch.ns(glances) / ROWS - vector,
        "TIE_COST": watch.more_ns(ties, glances) / (ROWS / NARROW_VALUES),
        "BEST_ROW_COST": watch.ns(best) / BEST_ROWS,
    }


def constants_in_source() -> dict[str, float]:
    """In operators.  For a page and for a row, the source uses PostgreSQL's own settings."""
    source = (ROOT / "src/plan/cost.c").read_text()
    found = re.findall(r"#define (\w+) \(([\d.]+) \* cpu_operator_cost\)", source)
    defaults = {"PAGE_COST": 1 / CPU_OPERATOR_COST, "ROW_COST": 0.01 / CPU_OPERATOR_COST}
    return defaults | {name: float(multiple) for name, multiple in found}


def calibrate(directory: Path) -> str:
    create_database(DATABASE)
    zoned.install(DATABASE)
    with connect(DATABASE) as connection:
        load(connection, directory)
        connection.execute("SET max_parallel_workers_per_gather = 0; SET jit = off")
        progress("costs: timing")
        watch = Stopwatch(connection)
        operator = operator_ns(watch)
        times = measure_reading(watch, operator) | measure_opening(watch)
        times |= measure_aggregating(watch, times["VECTOR_COST"])

    source = constants_in_source()
    rows = [
        [f"`{name}`", number(ns), number(ns / operator), number(source[name])]
        for name, ns in times.items()
    ]
    return "\n\n".join(
        [
            "### Costs",
            f"On a heap, `cpu_operator_cost` stood for {number(operator)} ns.",
            table(["", "ns", "operators, measured", "in the source"], rows),
        ]
    )

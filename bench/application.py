"""What an application asks of its archived rows, in turn with a heap and its indexes."""

import random
import re
from collections.abc import Callable
from hashlib import md5
from statistics import geometric_mean
from uuid import UUID

from psycopg.pq import ExecStatus

import zoned
from database import MB, Connection, connect, create_database, progress, value
from lookups import A_UUID, TEXTS, vary_events
from report import number, table
from system import Timer, medians_in_turn, same_answer
from workload import SQL, create_generator, fit_times, read_queries

INDEXES = {
    "orders": "ALTER TABLE orders ADD PRIMARY KEY (order_id), ADD UNIQUE (reference);"
    " CREATE INDEX ON orders (customer_id, placed); CREATE INDEX ON orders (placed)",
    "order_items": "ALTER TABLE order_items ADD PRIMARY KEY (order_id, line);"
    " CREATE INDEX ON order_items (product_id)",
    "shipments": "CREATE INDEX ON shipments (order_id); CREATE INDEX ON shipments (happened)",
    "events": (SQL / "indexed.sql").read_text(),
}
SHOP = ["orders", "order_items", "shipments"]
CUSTOMERS = 140_000
PRODUCTS = 200_000
GROWTH = 10
CHECKED_ANSWERS = 5

# The values that change from run to run.
A_VALUE = rf"'{A_UUID}'|'\d{{4}}-[^']*'|(?:(?<=_id = )|(?<=_id > ))\d+"

Texts = dict[str, list[str]]  # by query, one for each run


def load(database: str, schema: str, name: str, source: str) -> None:
    """A heap is kept for the next run, but a stored table goes with the extension."""
    with connect(database, schema) as connection:
        if value(connection, "SELECT to_regclass(%s)", f"{schema}.{name}"):
            return
        progress(f"loading {schema}.{name}")
        with connection.transaction():
            connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
            connection.execute("SET LOCAL max_parallel_workers_per_gather = 0")
            connection.execute(f"CREATE TABLE {name} AS SELECT * FROM {source}")
            connection.execute(INDEXES[name])
        if schema != "heap":
            connection.execute("SELECT zoned_archive(%s)", [name])
        connection.execute(f"VACUUM ANALYZE {name}")


def size_mb(database: str, schema: str, tables: list[str]) -> float:
    with connect(database, schema) as connection:
        sizes = "SELECT sum(pg_total_relation_size(name)) FROM unnest(%s::regclass[]) name"
        return float(value(connection, sizes, tables)) / MB


def vary_shop(orders: int, seed: int) -> Texts:
    generator = random.Random(seed)

    def fill(sql: str) -> str:
        order = generator.randint(1, orders)
        values = {
            "order": order,
            "reference": f"'{UUID(md5(order.to_bytes(8, 'big')).hexdigest())}'",
            "customer": generator.randint(1, CUSTOMERS),
            "product": generator.randint(1, PRODUCTS),
        }
        return re.sub(r"\$(\w+)", lambda match: str(values[match[1]]), sql)

    queries = read_queries("application.sql")
    return {name: [fill(sql) for _ in range(TEXTS)] for name, sql in queries.items()}


def plain_timer(connection: Connection, texts: list[str]) -> Timer:
    return Timer(lambda sql: connection.pgconn.exec_(sql.encode()), texts)


def prepared_timer(connection: Connection, texts: list[str]) -> Timer:
    places = iter(range(1, len(texts[0])))
    statement = re.sub(A_VALUE, lambda _: f"${next(places)}", texts[0])
    arguments = {
        sql: [found.strip("'").encode() for found in re.findall(A_VALUE, sql)] for sql in texts
    }
    connection.execute("DEALLOCATE ALL")
    connection.pgconn.prepare(b"timed", statement.encode())
    result = connection.pgconn.exec_prepared(b"timed", arguments[texts[-1]])
    if result.status != ExecStatus.TUPLES_OK:
        raise RuntimeError(result.error_message.decode())
    return Timer(lambda sql: connection.pgconn.exec_prepared(b"timed", arguments[sql]), texts)


def in_turn(sides: list[tuple[Connection, list[str]]]) -> list[float]:
    """Each side's time for plain statements, and then for prepared ones, which get other values."""
    times: list[float] = []
    makers: list[Callable[[Connection, list[str]], Timer]] = [plain_timer, prepared_timer]
    for half, make in enumerate(makers):
        timers = {str(i): make(side, texts[half::2]) for i, (side, texts) in enumerate(sides)}
        times += medians_in_turn(timers).values()
    return times


def beside_heap(database: str, queries: Texts) -> str:
    rows = {}
    with connect(database, "stored") as stored, connect(database, "heap") as heap:
        for name, texts in queries.items():
            for sql in texts[:CHECKED_ANSWERS]:
                ours, right = (side.execute(sql).fetchall() for side in (stored, heap))
                if not same_answer(sql, ours, right):
                    raise RuntimeError(f"the answer differs from the heap's: {sql}")
            rows[name] = in_turn([(stored, texts), (heap, texts)])
    rows["geometric mean"] = [geometric_mean(column) for column in zip(*rows.values(), strict=True)]
    return table(
        ["ms", "stored", "heap", "speed", "prepared", "heap", "speed"],
        [
            [name, *map(number, (a, b)), f"{b / a:.2f}", *map(number, (c, d)), f"{d / c:.2f}"]
            for name, (a, b, c, d) in rows.items()
        ],
    )


def growth(database: str, orders: int, seed: int) -> str:
    few, many = vary_shop(orders, seed + 1), vary_shop(orders * GROWTH, seed + 1)
    rows = []
    with connect(database, "stored") as small, connect(database, "larger") as large:
        for name in "key/order", "key/reference":
            a, b, c, d = in_turn([(small, few[name]), (large, many[name])])
            rows.append(f"{b / a:.2f} times as long for `{name}`, or {d / c:.2f} if it is prepared")
    return f"With {GROWTH} times the orders, a lookup takes {', and '.join(rows)}."


def warm(database: str) -> None:
    with connect(database) as connection:
        connection.execute("CHECKPOINT")
        connection.execute(
            "SELECT pg_prewarm(oid) FROM pg_class WHERE relkind IN ('r', 'i', 't') AND oid >= 16384"
        )


def application(events: int, seed: int) -> list[str]:
    database, orders = f"shop_{events}", events * 3 // 20
    create_database(database)
    zoned.install(database)
    with connect(database) as connection, connection.transaction():
        if value(connection, "SELECT to_regproc('make_events') IS NULL"):
            create_generator(connection)
            connection.execute(f"CREATE EXTENSION pg_prewarm; {(SQL / 'shop.sql').read_text()}")
    for name in INDEXES:
        load(database, "heap", name, f"make_{name}({orders if name in SHOP else events})")
        load(database, "stored", name, f"heap.{name}")
    load(database, "larger", "orders", f"make_orders({orders * GROWTH})")
    warm(database)

    queries = {name: fit_times(sql, events) for name, sql in read_queries("queries.sql").items()}
    with connect(database, "heap") as heap:
        needles = {name: [sql] * 2 for name, sql in queries.items()} | vary_events(
            heap, queries, seed
        )

    def sizes(tables: list[str]) -> str:
        ours, theirs = (size_mb(database, schema, tables) for schema in ("stored", "heap"))
        share = f"{ours / theirs:.1%} of the heap's {number(theirs)}"
        return f"With indexes: {number(ours)} MB, or {share}."

    return [
        f"### The shop, {orders:,} orders",
        beside_heap(database, vary_shop(orders, seed)),
        f"{sizes(SHOP)} {growth(database, orders, seed)}",
        f"### Needles, {events:,} events",
        beside_heap(database, {k: v for k, v in needles.items() if k.startswith("needle/")}),
        sizes(["events"]),
    ]

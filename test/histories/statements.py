"""The tables and statements of a history of several sessions.

Table "t" has KEYS keys, of which a few are in demand.  Each row of "c" belongs to one of "t".
"""

import random
from collections.abc import Callable
from dataclasses import dataclass

KEYS = 120
LOCKS = ["UPDATE", "NO KEY UPDATE", "SHARE", "KEY SHARE"]


@dataclass(frozen=True)
class Statement:
    sql: str
    reads: range = range(0)  # keys of "t"
    writes: bool = False  # then each value that it returns before "v" is a key that it has written
    may_wait: bool = True  # not if it has several rows, which the twins would lock in another order
    locks: bool = True


def setup(rng: random.Random) -> tuple[str, list[str]]:
    """Returns the statements, and the tables that hold the rows of "t"."""
    table = "CREATE TABLE t (id int, v int, code text, note text)"
    leaves = ["t"]
    if rng.random() < 0.4:
        leaves = ["t_0", "t_1"]
        table += f""" PARTITION BY RANGE (id);
            CREATE TABLE t_0 PARTITION OF t FOR VALUES FROM (0) TO ({KEYS // 2});
            CREATE TABLE t_1 PARTITION OF t DEFAULT"""
    key = rng.choice(
        [
            "ALTER TABLE {} ADD UNIQUE (code)",
            "ALTER TABLE {} ADD UNIQUE (code) DEFERRABLE",
            "ALTER TABLE {} ADD EXCLUDE (code WITH =)",
            "CREATE UNIQUE INDEX ON {} (upper(code))",
            "CREATE UNIQUE INDEX ON {} (code) WHERE id > 2",
        ]
    )
    actions = rng.choice(["", "ON DELETE CASCADE ON UPDATE CASCADE"])
    statements = [
        table,
        *(key.format(leaf) for leaf in leaves),
        # Keys are checked in the order of their OIDs, and REINDEX renews all but an exclusion's.
        "ALTER TABLE t ADD PRIMARY KEY (id)",
        f"CREATE TABLE c (id int PRIMARY KEY REFERENCES t {actions})",
        f"INSERT INTO t SELECT n, 0, 'c' || n FROM generate_series(0, {KEYS}) n WHERE n % 8 > 0",
        f"INSERT INTO c SELECT id FROM t WHERE id % {3 if actions else 40} = 1",
    ]
    return "; ".join(statements), leaves


def key(rng: random.Random) -> int:
    return rng.randrange(6) if rng.random() < 0.5 else rng.randrange(KEYS)


def one_row(rng: random.Random) -> tuple[str, range]:
    k = key(rng)
    return f"id = {k}{rng.choice(['', '', ' AND v % 2 = 0'])}", range(k, k + 1)


def some_rows(rng: random.Random) -> tuple[str, range]:
    low = key(rng)
    high = low + rng.choice([2, 8, 50])
    return f"id >= {low} AND id < {high}{rng.choice(['', ' AND v % 3 = 0'])}", range(low, high)


def read(rng: random.Random) -> Statement:
    condition, keys = rng.choice([one_row, some_rows])(rng)
    outputs = rng.choice(["id, v, code, md5(note)", "count(*), sum(v)"])
    return Statement(f"SELECT {outputs} FROM t WHERE {condition}", keys, locks=False)


def read_all(_: random.Random) -> Statement:
    sql = "SELECT md5(t::text), c.id FROM t FULL JOIN c USING (id)"
    return Statement(sql, range(KEYS), locks=False)


def lock(rng: random.Random) -> Statement:
    condition, keys = one_row(rng)
    strength = f"{rng.choice(LOCKS)}{rng.choice(['', '', '', ' NOWAIT'])}"
    return Statement(f"SELECT id, v FROM t WHERE {condition} FOR {strength}", keys)


def lock_free_rows(rng: random.Random) -> Statement:
    rows = f"SELECT id, v FROM t WHERE {some_rows(rng)[0]} ORDER BY id LIMIT 5"
    return Statement(f"{rows} FOR {rng.choice(LOCKS)} SKIP LOCKED", may_wait=False)


def update(rng: random.Random) -> Statement:
    condition, keys = one_row(rng)
    long = f"(SELECT string_agg(md5(n || '{rng.random()}'), '') FROM generate_series(1, 200) n)"
    changes = ["v = v + 1"] * 4 + [f"code = 'c{key(rng)}'", f"id = {key(rng)}", f"note = {long}"]
    sql = f"UPDATE t SET {rng.choice(changes)} WHERE {condition} RETURNING {keys[0]}, id, v"
    return Statement(sql, keys, writes=True)


def delete(rng: random.Random) -> Statement:
    condition, keys = one_row(rng)
    return Statement(f"DELETE FROM t WHERE {condition} RETURNING id, v", keys, writes=True)


def change_many(rng: random.Random) -> Statement:
    condition, keys = some_rows(rng)
    change = rng.choice(["UPDATE t SET v = v + 1", "DELETE FROM t"])
    sql = f"{change} WHERE {condition} RETURNING id, v"
    return Statement(sql, keys, writes=True, may_wait=False)


def insert(rng: random.Random) -> Statement:
    k = key(rng)
    action = rng.choice(
        ["", "NOTHING", "UPDATE SET v = t.v + 10", "UPDATE SET v = 0 WHERE t.v > 1"]
    )
    conflict = action and f"ON CONFLICT (id) DO {action}"
    code = rng.choice(["NULL", f"'c{k}'", f"'c{key(rng)}'"])
    sql = f"INSERT INTO t (id, v, code) VALUES ({k}, 1, {code}) {conflict} RETURNING id, v"
    return Statement(sql, writes=True)


def refill(rng: random.Random) -> Statement:
    rows = f"SELECT n, 0 FROM generate_series({rng.randrange(KEYS)}, {KEYS - 1}) n"
    sql = f"INSERT INTO t (id, v) {rows} ON CONFLICT (id) DO NOTHING RETURNING id, v"
    return Statement(sql, writes=True, may_wait=False)


def merge(rng: random.Random) -> Statement:
    """It returns nothing, so the model of SERIALIZABLE knows only what it reads."""
    k = key(rng)
    return Statement(
        f"MERGE INTO t USING (VALUES ({k})) s(k) ON id = k WHEN MATCHED AND v > 2 THEN DELETE"
        " WHEN MATCHED THEN UPDATE SET v = v + 1"
        " WHEN NOT MATCHED THEN INSERT (id, v) VALUES (k, 2)",
        range(k, k + 1),
    )


def change_child(rng: random.Random) -> Statement:
    k = key(rng)
    change = rng.choice([f"INSERT INTO c VALUES ({k})", f"DELETE FROM c WHERE id = {k}"])
    return Statement(f"{change} RETURNING id")


STATEMENTS: dict[Callable[[random.Random], Statement], float] = {
    read: 7,
    read_all: 1,
    lock: 5,
    lock_free_rows: 1,
    update: 9,
    delete: 2,
    change_many: 2,
    insert: 4,
    refill: 0.7,
    merge: 1,
    change_child: 3,
}


def next_statement(rng: random.Random) -> Statement:
    return rng.choices(list(STATEMENTS), list(STATEMENTS.values()))[0](rng)


def half_of_write_skew(rng: random.Random, pair: list[int]) -> list[Statement]:
    """Reads one key of the pair, and changes the other.  Chance alone seldom makes a skew."""
    seen, changed = rng.sample(pair, 2)
    outputs = rng.choice(["v", "v", "count(*), sum(v)"])
    condition = rng.choice([f"id = {seen}", f"id = {seen}", f"id BETWEEN {seen} AND {seen}"])
    change = rng.choice(["UPDATE t SET v = v + 1", "DELETE FROM t"])
    return [
        Statement(f"SELECT {outputs} FROM t WHERE {condition}", range(seen, seen + 1), locks=False),
        Statement(f"{change} WHERE id = {changed} RETURNING id, v", writes=True),
    ]


def upkeep(rng: random.Random, leaves: list[str]) -> str:
    """For the zoned twins, while transactions go on."""
    table = rng.choice([*leaves, "t", "t", "c"])
    leaf = rng.choice([*leaves, "c"])
    stored = f"FROM zoned_tables WHERE zoned_table = '{leaf}'::regclass"
    condition = rng.choice([f"id < {rng.randrange(KEYS)}", f"id % 3 = {rng.randrange(3)}"])
    return rng.choice(
        [f"SELECT zoned_archive('{table}')"] * 4
        + [f"SELECT zoned_archive('{table}', condition => '{condition}')"] * 4
        + [f"SELECT zoned_compact(zoned_table) {stored}"] * 4
        + [f"SELECT zoned_restore(zoned_table) {stored}"]
        + [f"VACUUM (TRUNCATE false, ANALYZE {rng.random() < 0.5}) {table}"] * 3
        + [f"REINDEX TABLE CONCURRENTLY {leaf}"]
    )


def exclusive_upkeep(rng: random.Random, leaves: list[str]) -> str:
    """For the zoned twins, while no one has a lock.  Old snapshots must not notice."""
    table = rng.choice([*leaves, "c"])
    return rng.choice(
        [
            f"VACUUM FULL {table}",
            f"VACUUM FREEZE {table}",
            f"CLUSTER {table} USING {table}_pkey",
            f"REINDEX TABLE {table}",
        ]
    )


def migration(rng: random.Random) -> str:
    """For both twins, while no one has a snapshot."""
    return rng.choice(
        [
            f"ALTER TABLE t ALTER v TYPE {rng.choice(['int', 'bigint'])} USING v + 1",
            f"ALTER TABLE t ADD IF NOT EXISTS extra int DEFAULT {rng.randrange(9)}",
            "ALTER TABLE t DROP IF EXISTS extra",
            "CREATE INDEX IF NOT EXISTS by_v ON t (v)",
            "DROP INDEX IF EXISTS by_v",
            "ALTER TABLE t ADD CHECK (v >= 0)",
        ]
    )

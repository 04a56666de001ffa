"""The statements of a history, drawn from the tables as they are.

Table "t" is partitioned by "id" into t_0, t_1 and t_2.  In the schema "zoned" those are archived
and restored as the history goes on; in some histories, to files outside the database.
Names come from a short list, so that they are often reused.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass

from .values import FAMILIES, USER_TYPES, Types, any_type, other_type, value

NAMES = ["a", "b", "c", "d", "e", '"F f"', '"a#1"']
PARTITIONS = 3
IDS_IN_PARTITION = 100
TIME_TYPES = next(family for family in FAMILIES if "date" in family)

SETUP = [
    *USER_TYPES,
    "CREATE TABLE t (id int NOT NULL, a integer, b text) PARTITION BY RANGE (id)",
    *(
        f"CREATE TABLE t_{n} PARTITION OF t"
        f" FOR VALUES FROM ({n * IDS_IN_PARTITION}) TO ({(n + 1) * IDS_IN_PARTITION})"
        for n in range(PARTITIONS)
    ),
]


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    is_generated: bool


@dataclass
class State:
    rng: random.Random
    columns: list[Column]  # other than "id"
    types: Types
    constraints: list[str]
    stored: list[str]  # the partitions that are zoned tables
    directory: str | None  # for those to be file tables
    cold_places: list[str]  # the directories to offload to

    def column(self) -> Column:
        return self.rng.choice(self.columns or [Column("a", "integer", False)])

    def value(self, sql_type: str) -> str:
        return value(self.rng, self.types, sql_type)

    def condition(self) -> str:
        column = self.column()
        operator = self.rng.choice(["=", "<>", "<", ">=", "IS DISTINCT FROM"])
        return f"{column.name} {operator} {self.value(column.type)}"


@dataclass(frozen=True)
class Step:
    sql: str
    is_for_both: bool = True  # or else for the zoned side alone, where it must succeed


def insert(state: State) -> Step:
    given = [c for c in state.columns if not c.is_generated and state.rng.random() < 0.9]
    rows = [
        [str(state.rng.randrange(PARTITIONS * IDS_IN_PARTITION))]
        + [state.value(column.type) for column in given]
        for _ in range(state.rng.choice([1, 1, 3, 8]))
    ]
    names = ", ".join(["id", *(column.name for column in given)])
    values = ", ".join(f"({', '.join(row)})" for row in rows)
    return Step(f"INSERT INTO t ({names}) VALUES {values}")


def insert_many(state: State) -> Step:
    """So many that their files get maps."""
    given = [column for column in state.columns if not column.is_generated]
    names = ", ".join(["id", *(column.name for column in given)])
    values = [f"n * {state.rng.randrange(1, 50)} % {PARTITIONS * IDS_IN_PARTITION}"] + [
        f"CASE WHEN n % 60 < 45 THEN {state.value(c.type)} ELSE {state.value(c.type)} END"
        for c in given
    ]
    return Step(
        f"INSERT INTO t ({names}) SELECT {', '.join(values)} FROM generate_series(1, 150) n"
    )


def some_rows(state: State) -> str:
    low = state.rng.randrange(PARTITIONS * IDS_IN_PARTITION)
    return state.rng.choice(
        [
            f"id BETWEEN {low} AND {low + state.rng.choice([0, 5, 40, 150])}",
            f"id % 7 = {low % 7}",
            f"id IN (SELECT id + 1 FROM t WHERE {state.condition()})",
            f"id < {low} AND {state.condition()}",
        ]
    )


def delete(state: State) -> Step:
    return Step(f"DELETE FROM t WHERE {some_rows(state)}{state.rng.choice(['', ' RETURNING t'])}")


def update(state: State) -> Step:
    column = state.column()
    size = IDS_IN_PARTITION
    change = state.rng.choice(
        [
            f"id = id / {size} * {size} + id * 3 % {size}",
            f"id = (id + {0 if state.directory else size}) % {PARTITIONS * size}",
            f"{column.name} = {state.value(column.type)}",
        ]
    )
    return Step(f"UPDATE t SET {change} WHERE {some_rows(state)}")


def compact(state: State) -> Step:
    return Step("SELECT count(*) >= 0 FROM zoned_compact('t')")


def offload(state: State) -> Step:
    """Moves files out, back or on, and then deletes all that may be deleted."""
    place = state.rng.choice(state.cold_places)
    move = state.rng.choice([f"zoned_offload('t', '{place}')"] * 3 + ["zoned_recall('t')"])
    cleanup = f"SELECT count(*) FROM zoned_cleanup('{place}', '0')"
    return Step(f"SELECT count(*) >= 0 FROM {move}; {cleanup}", is_for_both=False)


def vacuum(state: State) -> Step:
    return Step(
        f"VACUUM {state.rng.choice(['', 'FREEZE', 'FULL', 'ANALYZE'])} t", is_for_both=False
    )


def truncate(state: State) -> Step:
    return Step(f"TRUNCATE t_{state.rng.randrange(PARTITIONS)}")


CHANGES: dict[Callable[[State], Step], float] = {
    insert: 8,
    insert_many: 2,
    update: 4,
    delete: 4,
    compact: 1,
    truncate: 0.1,
}


def transaction(state: State) -> Step:
    """Some changes, of which a part or all may be rolled back."""
    rng = state.rng
    statements = ["BEGIN", "SAVEPOINT s"]
    for change in rng.choices(list(CHANGES), list(CHANGES.values()), k=rng.choice([2, 4, 16])):
        statements.append(change(state).sql)
        statements += rng.choice([[], [], [], ["SAVEPOINT s"], ["ROLLBACK TO s"]])
    return Step("; ".join([*statements, rng.choice(["COMMIT", "COMMIT", "ROLLBACK"])]))


def add_column(state: State) -> str:
    sql_type = any_type(state.rng)
    default = state.value(sql_type)
    clause = state.rng.choice(
        [
            "",
            f"DEFAULT {default}",
            f"DEFAULT {default} NOT NULL",
            f"DEFAULT CASE WHEN random() < 2 THEN {default} END",
            "GENERATED ALWAYS AS (id % 7) STORED" if sql_type in FAMILIES[0] else "",
        ]
    )
    return f"ADD {state.rng.choice(NAMES)} {sql_type} {clause}"


def drop_column(state: State) -> str:
    return f"DROP {state.column().name}"


def retype_column(state: State) -> str:
    column = state.column()
    new = other_type(state.rng, column.type)
    using = "" if state.directory else state.rng.choice(["", f" USING {column.name}::{new}"])
    return f"ALTER {column.name} TYPE {new}{using}"


def change_default(state: State) -> str:
    column = state.column()
    action = state.rng.choice([f"SET DEFAULT {state.value(column.type)}", "DROP DEFAULT"])
    return f"ALTER {column.name} {action}"


def change_constraint(state: State) -> str:
    if state.constraints and state.rng.random() < 0.7:
        action = state.rng.choice(["DROP", "DROP", "VALIDATE"])
        return f"{action} CONSTRAINT {state.rng.choice(state.constraints)}"
    # Once a composite has changed, PostgreSQL cannot print an older ROW() of it, even for a dump.
    condition = state.condition()
    if "ROW(" in condition:
        condition = "id <> 7"
    return state.rng.choice(
        [
            f"ADD CHECK ({condition}) {state.rng.choice(['', 'NOT VALID'])}",
            f"ALTER {state.column().name} {state.rng.choice(['SET', 'DROP'])} NOT NULL",
        ]
    )


ACTIONS = {add_column: 5, drop_column: 2, retype_column: 6, change_default: 1, change_constraint: 2}


def alter_table(state: State) -> Step:
    count = state.rng.choice([1, 1, 1, 2, 3])
    actions = state.rng.choices(list(ACTIONS), list(ACTIONS.values()), k=count)
    return Step(f"ALTER TABLE t {', '.join(action(state) for action in actions)}")


def rename_column(state: State) -> Step:
    return Step(f"ALTER TABLE t RENAME {state.column().name} TO {state.rng.choice(NAMES)}")


def alter_type(state: State) -> Step:
    rng = state.rng
    label = f"l{rng.randrange(6)}"
    field = f"ADD ATTRIBUTE {rng.choice(NAMES)} {rng.choice(['integer', 'text', 'mood'])}"
    if len(state.types.fields) > 1 and rng.random() < 0.5:
        field = f"DROP ATTRIBUTE {rng.choice(state.types.fields)[0]}"
    return Step(
        rng.choice(
            [
                f"ALTER TYPE mood RENAME VALUE '{rng.choice(state.types.labels)}' TO '{label}'",
                f"ALTER TYPE mood ADD VALUE '{label}'",
                f"ALTER TYPE pair {field}",
                f"ALTER DOMAIN small ADD CONSTRAINT low CHECK (VALUE < {rng.randrange(50, 200)})",
                "ALTER DOMAIN small DROP CONSTRAINT low",
            ]
        )
    )


def move_partition(state: State) -> Step:
    partition = f"t_{state.rng.randrange(PARTITIONS)}"
    if partition in state.stored and (state.directory or state.rng.random() < 0.2):
        return Step(f"SELECT zoned_restore('{partition}')", is_for_both=False)
    return archive(state, partition)


def archiving_condition(state: State) -> str:
    """Unlike some_rows(), it cannot fail: there is no twin here to fail alike."""
    low = state.rng.randrange(PARTITIONS * IDS_IN_PARTITION)
    name = state.column().name if state.columns else "id"
    return state.rng.choice(
        [
            f"id < {low}",
            f"id % 7 <> {low % 7}",
            f"{name} IS NOT NULL",
            f"id IN (SELECT id + 1 FROM t WHERE {name} IS NOT NULL)",
        ]
    )


def archive(state: State, partition: str) -> Step:
    name = state.column().name if state.columns else "id"
    maps = '{"zone_len": 2, "aggregates": ["min", "max", "set", "null_count"]}'
    options = state.rng.choice(["", f", order_by => '{name} DESC'", f", maps => '{maps}'"])
    if state.directory:
        options += f", file => '{state.directory}/{state.rng.randrange(10**9)}.zoned'"
    elif state.rng.random() < 0.5:
        options += f", condition => $c${archiving_condition(state)}$c$"
    drop = f"; DROP TABLE {partition}_heap" if state.directory else ""
    return Step(f"SELECT zoned_archive('{partition}'{options}){drop}", is_for_both=False)


def maintain(state: State) -> Step:
    """Archives by a column of time, in batches.  Without such a column, it only tidies up."""
    if state.directory:
        return compact(state)
    ages = ""
    if times := [column.name for column in state.columns if column.type in TIME_TYPES]:
        # The age leads to a fixed day among the values, so that a seed's history stays the same.
        age = f"now() - '2026-{state.rng.randint(1, 11):02}-15'"
        ages = f", time_column => '{state.rng.choice(times)}', archive_after => {age}"
    return Step(f"CALL zoned_maintain('t'{ages})", is_for_both=False)


def make_writable(directory: str) -> str:
    return (
        f"COPY (SELECT LIMIT 0) TO PROGRAM 'mkdir -p {directory}/t_0'; DROP TABLE t_0;"
        f" CREATE FOREIGN TABLE t_0 PARTITION OF t FOR VALUES FROM (0) TO ({IDS_IN_PARTITION})"
        f" SERVER zoned OPTIONS (file '{directory}/t_0', writable 'true')"
    )


STEPS: dict[Callable[[State], Step], float] = {
    **CHANGES,
    transaction: 3,
    alter_table: 12,
    rename_column: 2,
    alter_type: 4,
    move_partition: 3,
    maintain: 2,
    vacuum: 1.5,
    offload: 2,
}


def next_step(state: State) -> Step:
    if not state.stored:
        return archive(state, f"t_{state.rng.randrange(PARTITIONS)}")
    return state.rng.choices(list(STEPS), list(STEPS.values()))[0](state)

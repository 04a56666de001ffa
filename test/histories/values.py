"""The types that columns can have, and values of them."""

import random
from collections.abc import Callable
from dataclasses import dataclass

# Each of the two schemas has its own.
USER_TYPES = [
    "CREATE TYPE mood AS ENUM ('l0', 'l1', 'l2')",
    "CREATE TYPE pair AS (n int, m mood)",
    "CREATE DOMAIN small AS int",
]


@dataclass
class Types:
    """What the user's types are at present."""

    labels: list[str]
    fields: list[tuple[str, str]]  # of "pair", with their types


Sampler = Callable[[random.Random, Types], str]


def number(rng: random.Random, _: Types) -> str:
    if rng.random() < 0.04:
        return str(rng.choice([2**15 - 1, 2**31 - 1, -(2**31), 2**53 + 1, 2**63 - 1, 999999.995]))
    return str(rng.choice([0, 1, -1, 7, 42, 300, 40000]) if rng.random() < 0.9 else rng.random())


def whole(rng: random.Random, _: Types) -> str:
    return str(rng.randrange(-3, 100))


def word(rng: random.Random, _: Types) -> str:
    return rng.choice(["''", "'a'", "'é '", "'12'", "'it''s'", "'a longer one'"])


def moment(rng: random.Random, _: Types) -> str:
    if rng.random() < 0.2:
        # Times that New York and Berlin skip or repeat.
        return rng.choice(["'2026-03-08 02:30'", "'2026-11-01 01:30'", "'2026-10-25 02:30'"])
    return f"'2026-0{rng.randint(1, 9)}-01 {rng.choice(['00:00', '12:30:01.256'])}'"


def label(rng: random.Random, types: Types) -> str:
    return f"'{rng.choice(types.labels)}'::mood"


def pair(rng: random.Random, types: Types) -> str:
    values = [SAMPLERS[sql_type](rng, types) for _, sql_type in types.fields]
    return f"ROW({', '.join(values)})::pair"


def array_of(element: Sampler) -> Sampler:
    return lambda rng, types: f"ARRAY[{element(rng, types)}, NULL, {element(rng, types)}]"


# Types of one family can mostly be cast to each other.  The names are those of format_type().
FAMILIES: list[dict[str, Sampler]] = [
    dict.fromkeys(["smallint", "small"], whole)
    | dict.fromkeys(["integer", "bigint", "real", "double precision"], number)
    | dict.fromkeys(["numeric", "numeric(8,2)", "numeric(12,4)", "numeric(3,0)"], number),
    dict.fromkeys(["text", "character varying(12)", "character varying(30)"], word)
    | dict.fromkeys(["character varying(2)", "character(12)", "character(14)", "bpchar"], word),
    dict.fromkeys(["date", "timestamp with time zone", "timestamp(1) with time zone"], moment)
    | dict.fromkeys(["timestamp without time zone"], moment),
    {"mood": label, "mood[]": array_of(label), "pair": pair, "pair[]": array_of(pair)},
]
SAMPLERS = {name: sampler for family in FAMILIES for name, sampler in family.items()}


def value(rng: random.Random, types: Types, sql_type: str) -> str:
    return "NULL" if rng.random() < 0.1 else f"({SAMPLERS[sql_type](rng, types)})::{sql_type}"


def any_type(rng: random.Random) -> str:
    return rng.choice(list(rng.choice(FAMILIES)))


def other_type(rng: random.Random, sql_type: str) -> str:
    family = next(family for family in FAMILIES if sql_type in family)
    return rng.choice(list(family)) if rng.random() < 0.85 else any_type(rng)

"""Random columns.  Each is a type's formula over a key, and the key is a formula over the row."""

import random
from dataclasses import dataclass

PRELUDE = """
CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad', 'wild');
CREATE FUNCTION noise(n bigint, salt bigint, bound int) RETURNS int LANGUAGE sql IMMUTABLE
RETURN (hashint8extended(n, salt) & 2147483647) % bound"""

BOUNDS = ("min", "max")
LOOKUPS = ("set", "bloom", "locate")


@dataclass(frozen=True)
class Kind:
    type: str
    formula: str  # of the key {k}, which is not negative
    statistics: tuple[str, ...] = (*BOUNDS, *LOOKUPS)
    operators: tuple[str, ...] = ("=", "<", ">=")


SUMMED = (*BOUNDS, *LOOKUPS, "sum")

KINDS = [
    Kind("int4", "{k}", SUMMED),
    Kind("int2", "({k} % 65536 - 32768)", SUMMED),
    Kind(
        "int8",
        "CASE {k} % 2 WHEN 0 THEN 9223372036854775807 - {k} ELSE -9223372036854775808 + {k} END",
        SUMMED,
    ),
    Kind("float8", "{k} / 10.0"),
    Kind(
        "float8",
        "(ARRAY['NaN', 'Infinity', '-0', '1.7e308', '5e-324', '0.1']::float8[])[{k} % 6 + 1]",
    ),
    Kind("float4", "sqrt({k})"),
    Kind("numeric(12, 2)", "{k} * 0.35", SUMMED),
    Kind("numeric", "round({k} / 7.0, {k} % 4) * 10::numeric ^ ({k} % 50 / 49 * 30)"),
    Kind("timestamptz", "timestamptz '2018-03-10 00:00+00' + {k} * interval '7 minutes'"),
    Kind("date", "CASE WHEN {k} % 97 = 5 THEN 'infinity' ELSE date '2000-01-01' + {k} % 9000 END"),
    Kind("interval", "make_interval(0, {k} % 3, 0, {k} % 40, {k} % 100)"),
    Kind("bool", "{k} % 2 = 0", BOUNDS),
    Kind("uuid", "md5({k}::text)"),
    Kind("inet", "inet '10.0.0.0' + {k}"),
    Kind("mood", "(enum_range(NULL::mood))[{k} % 4 + 1]"),
    *[Kind("text", "'v' || {k}", (*BOUNDS, *LOOKUPS, "tokens"), ("=", "<", "LIKE"))] * 3,
    Kind(
        "text",
        "'GET /item/' || {k} || ' took ' || {k} % 13 || ' ms'",
        (*BOUNDS, "bloom", "locate", "tokens"),
        ("=", "LIKE"),
    ),
    Kind("text", "repeat(md5({k}::text), CASE WHEN {k} % 50 = 3 THEN 300 ELSE 1 END)"),
    Kind("bytea", "sha256({k}::text::bytea)"),
    Kind("int4[]", "ARRAY[{k} % 5, {k}]", ("tokens",), ("=", "@>")),
    Kind("text[]", "ARRAY['t' || {k} % 7, 'u' || {k}]", ("tokens",), ("=", "@>")),
    Kind(
        "jsonb",
        "jsonb_build_object('id', {k}, 'k' || {k} % 9, 'v' || {k} % 4,"
        " 'in', jsonb_build_object('a', {k} / 3))",
        ("tokens",),
        ("=", "@>"),
    ),
]

# What a key or an index may make of a column of some type, beside taking it as it is.
EXPRESSIONS = {
    "int4": ("({} % 100)", "coalesce({}, 7)", "({}::text)"),
    "int2": ("({}::int8 + 1)",),
    "int8": ("({} / 3)",),
    "float8": ("abs({})",),
    "numeric": ("round({})",),
    "text": ("upper({})", "length({})", "substr({}, 2, 2)"),
    "uuid": ("({}::text)",),
    "bytea": ("md5({})",),
}


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    sql: str  # of the row's number n


def random_key(rng: random.Random, rows: int) -> str:
    def noise(bound: int) -> str:
        return f"noise(n, {rng.randrange(10**6)}, {bound})"

    run = rng.choice([3, 40, 700])
    spreads = [
        "n",
        f"({rows} - n)",
        f"(n / {run})",
        f"(n / {run} + {noise(4)})",
        f"(n % {run})",
        "7",
    ]
    spreads += [noise(3), noise(40), noise(1000), noise(10**6)]
    key = rng.choice(spreads)
    if rng.random() < 0.3:
        # What the writer has learnt from the first rows is wrong for the others.
        key = f"CASE WHEN n < {rng.randrange(rows + 1)} THEN {key} ELSE {rng.choice(spreads)} END"
    return f"({key})"


def random_column(rng: random.Random, name: str, rows: int) -> Column:
    kind = rng.choice(KINDS)
    present = rng.choice(["true"] * 3 + ["n % 11 > 0", "n / 300 % 2 = 0", "n % 90 = 0"])
    value = kind.formula.format(k=random_key(rng, rows))
    return Column(name, kind, f"CASE WHEN {present} THEN ({value})::{kind.type} END")

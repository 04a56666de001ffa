"""The columns that every table has, so that any query can be asked of any table.

No column holds values that are equal but print differently, such as 0 and -0, or 1.0 and 1.00,
because a group or a minimum could rightly show either.  Answers can then be compared as text.
"""

import hashlib
import random
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from .draw import Sampler

ROWS = 2000

INTEGERS = ("int2", "int4", "int8")
NUMBERS = (*INTEGERS, "float8", "numeric")

# Their order by bytes is not their order in a dictionary.
WORDS = ("", "apple", "Apple", "banana", "Mango", "mango pie", "éclair", "Zebra", "zoo", "_x")
MOODS = ("sad", "calm", "glad")

# Two days before a change of clocks in one of ZONES.  Samoa left out a whole day, Brazil changed at
# midnight, and Lord Howe Island changes by half an hour.
CLOCK_CHANGES = ("2011-12-28", "2018-02-16", "2018-03-09", "2018-03-30", "2018-11-02")
ZONES = (
    "Pacific/Apia",
    "America/Sao_Paulo",
    "America/New_York",
    "Australia/Lord_Howe",
    "Asia/Kathmandu",
    # Its clocks change twice among the times of the column "ts".
    "AAA3BBB,J20/0,J27/0",
)

DOCUMENTS = (
    '{"kind": "apple"}',
    '{"kind": "zoo", "actor": {}}',
    '{"actor": {"user": 7}}',
    '{"actor": {"user": "nobody"}}',
    '{"actor": {"user": null}}',
    '{"pay": {"price": 0.5}}',
    '{"shape": {"late": 2}, "list": [1]}',
    '["kind"]',
    "{}",
)

PRELUDE = [
    f"CREATE TYPE mood AS ENUM {MOODS}",
    # Not every build has ICU.
    """DO $$ BEGIN
    CREATE COLLATION english (provider = icu, locale = 'en');
EXCEPTION WHEN feature_not_supported THEN
    CREATE COLLATION english (locale = 'en_US.UTF-8');
END $$""",
    # A number below the bound that looks random, and depends only on the arguments.
    """CREATE FUNCTION noise(n int, salt bigint, bound int) RETURNS int LANGUAGE sql IMMUTABLE
RETURN (hashint8extended(n, salt) & 2147483647) % bound""",
    f"""CREATE FUNCTION word(n int) RETURNS text LANGUAGE sql IMMUTABLE
RETURN (ARRAY{list(WORDS)})[n % {len(WORDS)} + 1]""",
    # Keys come and go, "user" has any type, and "shape" changes half-way through the table.
    f"""CREATE FUNCTION document(n int, salt bigint) RETURNS jsonb LANGUAGE sql IMMUTABLE
RETURN CASE WHEN noise(n, salt + 30, 25) = 0
THEN (ARRAY[NULL, 'null', '3', '"x3"', '["kind"]', '{{}}']::jsonb[])[noise(n, salt + 31, 6) + 1]
ELSE jsonb_build_object(
    'kind', word(n / 300 + noise(n, salt + 32, 2)),
    'seq', n,
    'actor', jsonb_build_object('user', coalesce(
        (ARRAY['"nobody"', 'null', 'true', '[7]', '"7"']::jsonb[])[noise(n, salt + 33, 30)],
        to_jsonb(noise(n, salt + 34, 40)))),
    'pay', jsonb_build_object('price', (noise(n, salt + 35, 50) / 4.0)::numeric(6, 2)),
    'shape', CASE WHEN n < {ROWS // 2} THEN to_jsonb(n % 3)
                  ELSE jsonb_build_object('late', n % 5) END,
    'list', jsonb_build_array(n % 2, 'a'),
    'x' || noise(n, salt + 36, 40), n)
    - (ARRAY['kind', 'actor', 'pay', 'pay', '', '', '', ''])[noise(n, salt + 37, 8) + 1] END""",
    "CREATE AGGREGATE odd_bits(bigint) (sfunc = int8xor, stype = bigint)",
    # A condition that has to run row by row, and that the planner takes to be expensive.
    """CREATE FUNCTION costly(n bigint, divisor int) RETURNS bool LANGUAGE plpgsql
IMMUTABLE PARALLEL SAFE COST 5000 AS 'BEGIN RETURN n % divisor = 0; END'""",
]


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    formula: str  # of the row's number n and the table's salt
    sample: Sampler  # values to compare it with, most of which occur in it
    modifier: str = ""  # follows the type in a declaration
    clustered: bool = False  # follows the order of the rows, so that bounds can prune it

    @property
    def declaration(self) -> str:
        return f"{self.name} {self.type}{self.modifier}"


def between(low: int, high: int) -> Sampler:
    return lambda rng: rng.randint(low, high)


def one_of(*values: object) -> Sampler:
    return lambda rng: rng.choice(values)


def near_clock_change(rng: random.Random) -> str:
    start = datetime.fromisoformat(rng.choice(CLOCK_CHANGES))
    return f"{start + timedelta(minutes=15 * rng.randrange(ROWS // 5))}+00"


COLUMNS = [
    # Sorted and unique.
    Column("id", "int4", "n", between(-5, ROWS + 5), clustered=True),
    # Sorted, with ties that cross the ends of zones.
    Column("step", "int4", "n / 25", between(0, ROWS // 25), clustered=True),
    # Nearly sorted.
    Column("near", "int8", "n + noise(n, salt + 1, 60) - 30", between(0, ROWS), clustered=True),
    # Scattered over the range of id.
    Column(
        "link",
        "int4",
        f"CASE WHEN noise(n, salt + 2, 20) > 0 THEN noise(n, salt + 3, {ROWS}) END",
        between(0, ROWS),
    ),
    Column("few", "int2", "noise(n, salt + 4, 6)", between(0, 6)),
    # Some zones have only nulls, some have none, and the rest have many.
    Column(
        "holes",
        "int4",
        "CASE WHEN noise(n, salt + 5, 2) < n / 150 % 3 THEN n / 100 - noise(n, salt + 6, 5) END",
        between(-4, ROWS // 100),
        clustered=True,
    ),
    Column(
        "big",
        "int8",
        "(noise(n, salt + 7, 400) - 200) * 10000000000",
        lambda rng: rng.randint(-200, 200) * 10**10,
    ),
    # Odd eighths are never zero, and their sums are exact in any order.
    Column(
        "ratio",
        "float8",
        """CASE noise(n, salt + 8, 400) WHEN 0 THEN 'NaN' WHEN 1 THEN 'Infinity'
        WHEN 2 THEN '-Infinity' WHEN 3 THEN NULL
        ELSE (noise(n, salt + 9, 200) - 100)::float8 / 4 + 0.125 END""",
        lambda rng: rng.choice([rng.randint(-100, 100) / 4 + 0.125] * 8 + ["NaN", "Infinity"]),
    ),
    Column(
        "amount",
        "numeric",
        "nullif(noise(n, salt + 10, 300) - 50, 7) * 0.35",
        lambda rng: f"{rng.randint(-50, 250) * 0.35:.2f}",
        modifier="(9, 2)",
    ),
    Column(
        "code",
        "text",
        "'c' || lpad((n / 8 + noise(n, salt + 11, 3))::text, 3, '0')",
        lambda rng: f"c{rng.randint(0, ROWS // 8):03}",
        modifier=' COLLATE "C"',
        clustered=True,
    ),
    Column(
        "label",
        "text",
        "CASE WHEN noise(n, salt + 12, 15) > 0 THEN word(n / 220 + noise(n, salt + 13, 2)) END",
        one_of(*WORDS),
        modifier=" COLLATE english",
        clustered=True,
    ),
    Column(
        "note",
        "text",
        "word(noise(n, salt + 14, 10)) || noise(n, salt + 15, 30)",
        lambda rng: f"{rng.choice(WORDS)}{rng.randrange(30)}",
    ),
    # Nearly sorted, backwards.
    Column(
        "ts",
        "timestamptz",
        "timestamptz '2026-02-01 00:00+00' - (n + noise(n, salt + 16, 9)) * interval '10 minutes'",
        lambda rng: f"{datetime(2026, 2, 1) - timedelta(minutes=10 * rng.randrange(ROWS))}+00",
        clustered=True,
    ),
    Column(
        "moment",
        "timestamptz",
        f"""(ARRAY{list(CLOCK_CHANGES)})[n / {ROWS // 5} + 1]::timestamp AT TIME ZONE 'UTC'
        + n % {ROWS // 5} * interval '15 minutes'""",
        near_clock_change,
        clustered=True,
    ),
    # The types of these three are spelled in a way that NUMBERS lacks, so that only the shapes
    # which expect it compute with them.  The first two are near overflow where "few" is 5.
    Column(
        "edge",
        "bigint",
        """CASE WHEN noise(n, salt + 4, 6) < 5 THEN n WHEN n % 2 = 0
        THEN 9223372036854775807 - n / 100 ELSE -9223372036854775808 + n / 100 END""",
        one_of(7, 1000, 2**63 - 1, 2**63 - 9, -(2**63), -(2**63) + 5),
    ),
    Column(
        "vast",
        "double precision",
        "CASE WHEN noise(n, salt + 4, 6) < 5 THEN n + 1 ELSE 2::float8 ^ (1023 - n % 2) END",
        one_of(7, 1000, 2.0**1023, 2.0**1022, 1e-300),
    ),
    # Tenths are not exact, and are other numbers as a float8.
    Column(
        "single",
        "float4",
        "(n / 10 - 50 + noise(n, salt + 26, 3)) / 10.0 + 0.05",
        lambda rng: f"{rng.randint(-50, 150) / 10 + 0.05:.2f}",
        clustered=True,
    ),
    Column(
        "day",
        "date",
        "CASE WHEN noise(n, salt + 17, 90) > 0 THEN date '2026-01-01' + n / 70 END",
        lambda rng: date(2026, 1, 1) + timedelta(rng.randint(0, ROWS // 70)),
        clustered=True,
    ),
    Column(
        "trace",
        "uuid",
        "md5(noise(n, salt + 18, 700)::text)::uuid",
        lambda rng: hashlib.md5(str(rng.randrange(700)).encode()).hexdigest(),
    ),
    Column("flag", "bool", "nullif(noise(n, salt + 19, 5), 4) < 2", one_of(True, False)),
    Column("mood", "mood", "(enum_range(NULL::mood))[noise(n, salt + 20, 4)]", one_of(*MOODS)),
    Column(
        "tags",
        "int4[]",
        "(ARRAY[noise(n, salt + 21, 4), n / 500])[1 : noise(n, salt + 22, 3)]",
        one_of("{}", "{1}", "{2}", "{0,1}", "{3,3}"),
    ),
    Column(
        "host",
        "inet",
        """CASE noise(n, salt + 23, 12) WHEN 0 THEN NULL WHEN 1 THEN inet '::1' + n / 100
        ELSE set_masklen(inet '10.0.0.0' + n + noise(n, salt + 24, 9),
                         32 - noise(n, salt + 25, 6) / 5 * 7) END""",
        lambda rng: f"10.0.{rng.randrange(8)}.{rng.randrange(256)}{rng.choice(['', '/25', '/23'])}",
        clustered=True,
    ),
    Column("doc", "jsonb", "document(n, salt)", one_of(*DOCUMENTS)),
]

# The columns and the key of some locators and indexes.  Conditions often ask for just these.
KEYS = [
    (["few", "holes"], "$1, $2"),
    (["label", "step"], "lower($1), $2"),
    (["link", "flag", "mood"], "($1 % 10), $2, $3"),
    (["note"], "upper($1)"),
]

# What may be read from "doc", which stands for the braces, without an error.
PATHS = [
    Column("kind", "text", "({} ->> 'kind')", one_of(*WORDS), clustered=True),
    Column("seq", "int4", "({} ->> 'seq')::int4", between(0, ROWS), clustered=True),
    Column("user", "text", "({} #>> '{{actor,user}}')", one_of(*range(40), "nobody", "true")),
    Column("price", "numeric", "({}['pay']['price'] #>> '{{}}')::numeric", one_of("0.50", "7.25")),
    Column("float", "float8", "({} -> 'pay' ->> 'price')::float8", one_of(0, 0.5, 7.25, 12.25)),
    Column("number", "int8", "({} -> 'seq')::int8", between(0, ROWS), clustered=True),
    Column("late", "text", "({} -> 'shape' ->> 'late')", between(0, 5)),
    Column("shape", "jsonb", "({} -> 'shape')", one_of(1, '"1"', '{"late": 2}', "null")),
    Column("type", "text", "jsonb_typeof({} -> 'actor' -> 'user')", one_of("number", "null")),
    Column("rare", "bool", "({} ? 'x3')", one_of(True, False)),
]

NAMES = [column.name for column in COLUMNS]

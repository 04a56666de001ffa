"""Values, conditions and aggregates over the columns in scope.  None of them can raise an error."""

import random
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from .columns import COLUMNS, INTEGERS, KEYS, NAMES, NUMBERS, PATHS, ROWS, ZONES, between, one_of
from .draw import Draw, Sampler, literal

MEASURES = ("length", "octet_length")
FIELDS = ("dow", "hour", "day", "month", "minute")
OPERATORS = ("=", "<>", "<", "<=", ">", ">=")


@dataclass(frozen=True)
class Value:
    sql: str
    type: str
    sample: Sampler
    clustered: bool = False


# The columns of one relation, by name.
Relation = dict[str, Value]
Scope = list[Relation]


def relation(alias: str) -> Relation:
    return {c.name: Value(f"{alias}.{c.name}", c.type, c.sample, c.clustered) for c in COLUMNS}


def paths(of: Relation) -> list[Value]:
    documents = [v.sql for name, v in of.items() if name == "doc"]
    return [Value(p.formula.format(d), p.type, p.sample) for d in documents for p in PATHS]


def column(draw: Draw, scope: Scope, *types: str) -> Value:
    """A column, or now and then a path of a document."""
    of = draw.choice(scope)
    choices = [*of.values(), *(paths(of) if draw.chance(0.6) else [])]
    return draw.choice([v for v in choices if not types or v.type in types])


def clustered_column(draw: Draw, scope: Scope) -> Value:
    return draw.choice([v for v in draw.choice(scope).values() if v.clustered])


def argument(draw: Draw, like: Value) -> str:
    return draw.argument(like.type, lambda rng: None if rng.random() < 0.02 else like.sample(rng))


def constant(draw: Draw) -> str:
    return draw.pick("'x'", "7", "NULL::int", "true", draw.argument("int4", between(0, 9)))


def computed(draw: Draw, scope: Scope) -> Value:
    """An expression that has a column in it, and no sub-select."""
    base = column(draw, scope, *INTEGERS) if draw.chance(0.4) else column(draw, scope)
    x = base.sql
    other = literal(base.sample(draw), base.type)
    same_type = [f"coalesce({x}, {other})", f"CASE WHEN {x} > {other} THEN {x} END"]
    choices = [Value(f"({x} IS NULL)", "bool", one_of(True, False))]
    if base.type in NUMBERS:
        same_type += [f"(-{x})", f"(-{x})", f"abs({x})", f"({x} * 2)"]
        same_type += [
            f"CASE nullif(nullif({x}, {other}), 1) WHEN 2 THEN {other} WHEN 3 THEN {x} END"
        ]
        same_type += [f"({x} + 1)", f"nullif({x}, {other})", f"greatest({x}, {other})"]
        same_type += [f"CASE WHEN {column(draw, scope, 'bool').sql} THEN {other} ELSE {x} END"]
    if base.type in ("numeric", "float8"):
        # Minus zero would tie with zero, and a sum of tenths depends on its order as floats.
        scale = draw.pick(-1, 0, 1 if base.type == "numeric" else 0)
        same_type += [f"floor({x} / 7)", f"(round({x}) + 0)"]
        same_type += [f"round({x}::numeric, {scale})::{base.type}"]
    if base.type in INTEGERS:
        same_type += [f"({x} {draw.pick('+', '-')} {column(draw, scope, *INTEGERS).sql})"]
        choices += [
            Value(f"({x} % {draw.pick(2, 3, 10)})", base.type, between(0, 2)),
            Value(f"({x} / {draw.pick(4, 100)})", base.type, between(0, 20)),
        ]
    elif base.type == "text":
        collation = draw.pick('"C"', "english")
        same_type += [f"lower({x})", f"left({x}, 2)", *[f"({x} COLLATE {collation})"] * 3]
        same_type += [f"upper({x})", f"substr({x}, 2, 3)", f"split_part({x}, 'a', 2)"]
        choices += [Value(f"{call}({x})", "int4", between(0, 9)) for call in MEASURES]
    elif base.type == "timestamptz":
        same_type += [
            f"date_trunc('{draw.pick('hour', 'day', 'week')}', {x})",
            f"date_bin('6 hours', {x}, '2026-01-01 00:00+00')",
            f"({x} - interval '1 day')",
        ]
        choices += [
            Value(f"{x}::date", "date", base.sample),
            Value(f"extract({draw.choice(FIELDS)} FROM {x})", "numeric", between(0, 12)),
        ]
    elif base.type == "float4":
        choices += [
            Value(f"{x}::{wider}", wider, base.sample) for wider in ("double precision", "decimal")
        ]
    elif base.type == "date":
        same_type += [f"({x} + 3)"]
        choices += [Value(f"extract(dow FROM {x})", "numeric", between(0, 6))]
    return draw.choice(choices + [replace(base, sql=sql, clustered=False) for sql in same_type])


def value(draw: Draw, scope: Scope) -> Value:
    return computed(draw, scope) if draw.chance(0.3) else column(draw, scope)


def values(draw: Draw, scope: Scope, most: int = 3) -> list[str]:
    return [value(draw, scope).sql for _ in range(draw.randint(1, most))]


def group_key(draw: Draw, scope: Scope) -> str:
    """Something with few values, so that the answer is short."""
    r = {name: v.sql for name, v in draw.choice(scope).items()}
    if draw.chance(0.6):
        return r[draw.pick("few", "few", "flag", "mood", "label", "day", "holes", "tags")]
    return draw.pick(
        f"({r['id']} / 300)",
        f"({r['link']} % 4)",
        f"({r['few']} + {r['step']} / 40)",
        f"date_trunc('{draw.pick('day', 'week')}', {r['ts']})",
        f"date_bin('3 days', {r['ts']}, '2026-01-01 00:00+00')",
        f"left({r['code']}, 2)",
        f"lower({r['label']})",
        f'({r["label"]} COLLATE "C")',
        f"sign({r['amount']})",
        f"({r['ratio']} > 0)",
        f"coalesce({r['holes']}, -1)",
        f"({r['doc']} ->> '{draw.pick('kind', 'shape')}')",
    )


def row_by_row(draw: Draw, scope: Scope) -> str:
    """A condition that neither maps nor kernels can help with."""
    x = column(draw, scope, *INTEGERS).sql
    return draw.pick(f"costly({x}, {draw.pick(2, 7, 50)})", f"md5({x}::text) < '4'", f"{x} % 3 = 1")


def impossible(draw: Draw, scope: Scope) -> str:
    """A condition that no row meets.  Bounds prove that of only some of them."""
    r = draw.choice(scope)
    return draw.pick(
        f"{r['id'].sql} < -9",
        f"{r[draw.pick('id', 'step', 'few')].sql} % 2 < 0",
        f"length({r['note'].sql}) > 50",
        f"{r['link'].sql} = (SELECT NULL::int)",
    )


def shifted_time(draw: Draw, scope: Scope) -> str:
    """A condition on a time that is moved and cut in the session's zone, or in another."""
    base = column(draw, scope, "timestamptz")
    months, days, hours = draw.pick(0, 0, 0, 1), draw.randint(-3, 10), draw.pick(0, 1, -25, 120)
    sign = draw.pick(1, -1)
    x = f"({base.sql} {'+-'[sign < 0]} interval '{months} mons {days:+} days {hours:+} hours')"
    shift = sign * timedelta(days=30 * months + days, hours=hours)
    if draw.chance(0.3):
        x, shift = base.sql, timedelta()

    sql, sql_type = draw.pick(
        *[(x, "timestamptz")] * 3,
        (f"date_trunc('{draw.pick('hour', 'day')}', {x})", "timestamptz"),
        (f"date_trunc('day', {x}, '{draw.choice(ZONES)}')", "timestamptz"),
        (f"{x}::date", "date"),
        (f"{x}::timestamp", "timestamp"),
        (f"({x} AT TIME ZONE '{draw.choice(ZONES)}')", "timestamp"),
    )

    def sample(rng: random.Random) -> object:
        time = datetime.fromisoformat(str(base.sample(rng))) + shift
        return time.date() if "trunc" in sql and rng.random() < 0.7 else time

    if draw.chance(0.25):
        items = [draw.argument(sql_type, sample) for _ in range(draw.pick(2, 5, 40))]
        return f"{sql} IN ({', '.join(items)})"
    return f"{sql} {draw.choice(OPERATORS)} {draw.argument(sql_type, sample)}"


def whole_key(draw: Draw, of: Relation) -> str:
    """An equality for each part of a key, which chance alone would hardly ever bring together."""
    names, key = draw.choice(KEYS)
    equalities = []
    for number, (name, part) in enumerate(zip(names, key.split(", "), strict=True), 1):
        left, *rights = (
            part.replace(f"${number}", sql)
            for sql in (of[name].sql, *(argument(draw, of[name]) for _ in range(draw.pick(1, 3))))
        )
        equalities.append(f"{left} IN ({', '.join(rights)})")
    return f"({' AND '.join(equalities)})"


def simple_condition(draw: Draw, scope: Scope) -> str:
    if draw.chance(0.06) and all(of.keys() >= set(NAMES) for of in scope):
        return whole_key(draw, draw.choice(scope))
    if draw.chance(0.08) and all("moment" in relation for relation in scope):
        return shifted_time(draw, scope)
    subject = computed(draw, scope) if draw.chance(0.15) else column(draw, scope)
    x = subject.sql
    if subject.type == "jsonb" and draw.chance(0.7):
        return f"{x} @> {argument(draw, subject)}"
    kind = draw.weighted({"compare": 10, "list": 2, "null": 2, "typed": 3, "pair": 1, "slow": 1})
    if kind == "list":
        items = ", ".join(argument(draw, subject) for _ in range(draw.randint(1, 5)))
        return f"{x} {draw.pick('IN', 'NOT IN')} ({items})"
    if kind == "null":
        return f"{x} IS {draw.pick('NULL', 'NOT NULL', 'NOT NULL')}"
    if kind == "pair":
        left, right = (column(draw, scope, *INTEGERS).sql for _ in range(2))
        return f"{left} {draw.choice(OPERATORS[1:])} {right}"
    if kind == "slow":
        return row_by_row(draw, scope)
    if kind == "typed" and subject.type == "text":
        pattern = draw.argument("text", one_of("a%", "%an%", "c1%", "%1", "_a%"))
        return f"{x} {draw.pick('LIKE', 'NOT LIKE', 'ILIKE')} {pattern}"
    if kind == "typed" and subject.type == "int4[]":
        return f"{x} {draw.pick('@>', '&&', '<@')} {argument(draw, subject)}"
    if subject.type == "inet" and draw.chance(0.5):
        return f"{x} {draw.pick('<<', '<<=', '>>', '>>=', '&&')} {argument(draw, subject)}"
    if kind == "typed" and subject.type == "bool":
        return x
    return f"{x} {draw.choice(OPERATORS)} {argument(draw, subject)}"


def condition(draw: Draw, scope: Scope, depth: int = 2) -> str:
    if depth == 0 or draw.chance(0.7):
        return simple_condition(draw, scope)
    left, right = (condition(draw, scope, depth - 1) for _ in range(2))
    return draw.pick(
        f"({left} OR {right})",
        f"({left} OR {right})",
        f"({left} AND {right})",
        f"NOT ({left} AND {right})",
        f"({left}) IS NOT TRUE",
    )


def narrow_condition(draw: Draw, of: Relation) -> str:
    """A condition that leaves a few dozen rows at most, whatever its arguments."""
    name = draw.pick("id", "id", "near", "link", "step", "code", "ts", "trace", "modulo")
    if name == "modulo":
        return f"{of['id'].sql} % {ROWS // 20 + 1} = {draw.argument('int4', between(0, 90))}"
    subject = of[name]
    start = draw.argument(subject.type, subject.sample)
    if name == "step":
        return f"{subject.sql} = {start}"
    if name in ("code", "trace"):
        return f"{subject.sql} IN ({start}, {argument(draw, subject)})"
    width = "interval '3 hours'" if name == "ts" else draw.pick(3, 12, 30)
    return f"{subject.sql} BETWEEN {start} AND {start} + {width}"


def holistic_aggregate(draw: Draw, subject: Value) -> str:
    """One that has no partial state."""
    x = subject.sql
    calls = [f"count(DISTINCT {x})"]
    if subject.type in INTEGERS:
        fraction = draw.pick("0", "0.5", "0.99", "1", "ARRAY[0.75, 0.25, NULL]")
        order = f"({fraction}) WITHIN GROUP (ORDER BY {x} {draw.pick('', 'DESC')})"
        calls += [f"sum(DISTINCT {x})", f"percentile_disc{order}", f"percentile_cont{order}"]
        # No kind of ours knows it, and its result does not depend on the order of the rows.
        calls += [f"odd_bits({x})"]
        calls += [f"mode() WITHIN GROUP (ORDER BY {x})", f"array_agg(DISTINCT {x})"]
    return draw.choice(calls)


def aggregate(draw: Draw, scope: Scope, filter_by: str | None = None) -> str:
    """Mostly one that a scan can compute, since any other makes the query take the plain path."""
    subject = value(draw, scope)
    x = subject.sql
    calls = ["count(*)", f"count({x})"]
    if subject.type in NUMBERS:
        calls += [f"sum({x})", f"sum({x})", f"avg({x})"]
    if subject.type in INTEGERS:
        calls += [f"var_pop({x})", f"regr_count({x}, {column(draw, scope, *NUMBERS).sql})"]
    if subject.type == "bool":
        calls += [f"bool_and({x})", f"bool_or({x})"]
    elif subject.type not in ("uuid", "jsonb"):
        calls += [f"min({x})", f"max({x})"]
    call = holistic_aggregate(draw, subject) if draw.chance(0.12) else draw.choice(calls)
    if filter_by is None and draw.chance(0.2):
        filter_by = condition(draw, scope, 1)
    if filter_by is not None:
        call += f" FILTER (WHERE {filter_by})"
    # Equal averages can have different scales, and would then tie without looking alike.
    is_quotient = call.startswith(("avg", "var_pop")) and subject.type != "float8"
    return f"round({call}, 9)" if is_quotient else call


def aggregates(draw: Draw, scope: Scope) -> list[str]:
    return [aggregate(draw, scope) for _ in range(draw.randint(1, 3))]

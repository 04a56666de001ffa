"""Whole queries."""

from collections.abc import Callable
from dataclasses import replace

from .columns import INTEGERS, NAMES, between
from .draw import Draw
from .expressions import (
    OPERATORS,
    Scope,
    aggregate,
    aggregates,
    column,
    constant,
    group_key,
    impossible,
    narrow_condition,
    row_by_row,
    value,
    values,
)
from .ordering import Query, finish, first_rows, limit, order_by, sort_keys
from .sources import (
    Source,
    any_join,
    comparison,
    correlated,
    existence,
    few_rows,
    filtered,
    match,
    narrowed,
    one_table,
    short_source,
    sieving_join,
    table,
)


def plain_select(draw: Draw, source: Source, outputs: list[str], modifier: str = "") -> Query:
    return finish(draw, source.select(outputs, modifier), len(outputs), short=source.short)


def sorted_select(draw: Draw, source: Source) -> Query:
    keys = sort_keys(draw, source.scope)
    outputs = values(draw, source.scope, 2)
    if draw.chance(0.4):
        return finish(draw, source.select(outputs), len(outputs), short=False, hidden=keys)
    select = source.select(keys + outputs)
    return finish(draw, select, len(keys + outputs), short=False, keys=range(len(keys)))


def scan(draw: Draw) -> Query:
    """Now and then with every column, or a whole row."""
    source = filtered(draw, few_rows(draw), 0.3)
    columns = [v.sql for v in source.scope[0].values()]
    whole = [f"ROW({', '.join(draw.sample(columns, 4))})::text"]
    outputs = draw.pick(columns, whole, *[values(draw, source.scope, 4)] * 4)
    return plain_select(draw, source, outputs)


def top_rows(draw: Draw) -> Query:
    source = draw.weighted({one_table: 5, sieving_join: 1})(draw)
    if draw.chance(0.15):
        source.conditions.append(row_by_row(draw, source.scope))
    if draw.chance(0.6):
        draw.settings["enable_sort"] = "off"
    return sorted_select(draw, source)


def unordered_limit(draw: Draw) -> Query:
    """Any rows will do, so only their number is compared.  A cursor needs more than that."""
    if draw.scrolled:
        return top_rows(draw)
    source = one_table(draw)
    return Query(f"{source.select(values(draw, source.scope))} {limit(draw)}", open_end=True)


def join(draw: Draw) -> Query:
    source = any_join(draw)
    if draw.chance(0.4):
        return sorted_select(draw, source)
    return plain_select(draw, source, [source.ids[-1], *values(draw, source.scope)])


def locking_join(draw: Draw) -> Query:
    """FOR UPDATE makes the other side's scan return whole rows, and a cursor unable to scroll."""
    if draw.scrolled:
        return join(draw)
    heap, other = narrowed(draw, table(draw, "heap.")), table(draw)
    on = match(draw, heap.scope[0], other.scope[0])
    tables = f"{heap.tables} {draw.pick('JOIN', 'LEFT JOIN')} {other.tables} ON {on}"
    source = Source(tables, other.scope + heap.scope, heap.conditions, short=True)
    query = sorted_select(draw, source)
    # Clients that lock the same rows in different orders would deadlock, so they take turns.
    draw.preamble.append("DO 'BEGIN PERFORM pg_advisory_xact_lock(1); END'")
    return replace(query, sql=f"{query.sql} FOR UPDATE OF {heap.tables.split()[-1]}")


def aggregated_source(draw: Draw, empty_share: float = 0.1) -> Source:
    """Sometimes one without rows, which makes no group if there are keys and one if not."""
    source = draw.weighted({one_table: 12, few_rows: 1, any_join: 2})(draw)
    if draw.chance(empty_share):
        source.conditions.append(impossible(draw, source.scope))
    return source


def having(draw: Draw, scope: Scope) -> str:
    subject = column(draw, scope, *INTEGERS)
    call, sample = draw.pick(("count(*)", between(0, 90)), (f"max({subject.sql})", subject.sample))
    return f" HAVING {call} {draw.choice(OPERATORS[1:])} {draw.argument('int8', sample)}"


def grouped(draw: Draw) -> Query:
    # A constant key matters only when there are no rows, so the two are often drawn together.
    constants = draw.pick(1, 1, 2) if draw.chance(0.2) else 0
    source = aggregated_source(draw, empty_share=0.5 if constants else 0.1)
    count = draw.pick(0, 0, 1) if constants else draw.pick(0, 1, 1, 1, 2)
    keys = [constant(draw) for _ in range(constants)]
    keys += [group_key(draw, source.scope) for _ in range(count)]
    draw.shuffle(keys)
    if many := draw.chance(0.12):
        keys.append(value(draw, source.scope).sql)
    elif draw.chance(0.1):
        # The planner drops a key that a condition holds to one value.
        fixed = source.scope[0][draw.pick("few", "step", "label")]
        source.conditions.append(f"{fixed.sql} = {draw.argument(fixed.type, fixed.sample)}")
        keys.append(fixed.sql)

    outputs = keys + ([] if keys and draw.chance(0.1) else aggregates(draw, source.scope))
    if draw.chance(0.25):
        outputs.append(draw.pick("sum(count(*)) OVER ()", "rank() OVER (ORDER BY count(*))"))
    select = source.select(outputs)
    if keys:
        select += " GROUP BY " + ", ".join(str(index + 1) for index in range(len(keys)))
    if draw.chance(0.2):
        select += having(draw, source.scope)
    if keys and draw.chance(0.15):
        # The keys are then grouped by, but nothing above wants them.
        wanted = [f"c{index + 1}" for index in range(len(keys), len(outputs))] or ["count(*)"]
        select, outputs = f"SELECT {', '.join(wanted)} FROM ({select}) groups", wanted
    # Without keys, PostgreSQL may turn min() into a sub-select with LIMIT 1.  That inherits the
    # query's WITH TIES, and fails on a heap too when it returns several rows.
    return finish(draw, select, len(outputs), short=count < 2 and not many, allow_ties=bool(keys))


def star(draw: Draw) -> Query:
    """Aggregates of one table, joined by a column with few values to a few rows of another."""
    facts, small = one_table(draw), narrowed(draw, table(draw))
    name = draw.pick("few", "few", "label", "day", "holes")
    on = f"{facts.scope[0][name].sql} = {small.scope[0][name].sql}"
    on = " AND ".join([on, *small.conditions])
    scope = facts.scope
    if how := draw.pick("JOIN", "JOIN", "LEFT JOIN", "", ""):
        facts.tables += f" {how} {small.tables} ON {on}"
        scope = scope + small.scope
    else:
        test = draw.pick("EXISTS", "NOT EXISTS")
        facts.conditions.append(f"{test} (SELECT FROM {small.tables} WHERE {on})")
    keys = [group_key(draw, scope) for _ in range(draw.pick(0, 1, 1))]
    outputs = keys + aggregates(draw, facts.scope)
    select = facts.select(outputs) + (" GROUP BY 1" if keys else "")
    return finish(draw, select, len(outputs), short=True, allow_ties=bool(keys))


def overflow(draw: Draw) -> Query:
    """Aggregates that overflow where "few" is 5.  A join may drop those rows, or keep them."""
    if draw.scrolled:
        return star(draw)
    facts, small = one_table(draw), table(draw)
    r = {name: v.sql for name, v in facts.scope[0].items()}
    few, number = (small.scope[0][name].sql for name in ("few", "id"))
    on = f"{r['few']} = {few} AND {number} < 12 AND {few} <> {draw.pick(5, 5, 5, 0)}"
    how = draw.pick("JOIN", "JOIN", "RIGHT JOIN")
    if how == "JOIN":
        facts.tables += f" JOIN {small.tables} ON {on}"
    else:
        facts.tables += f" RIGHT JOIN {small.tables} ON {r['few']} = {few}"
        facts.conditions = [on.split(" AND ", 1)[1]]
    calls = [f"sum({r['edge']} * 2)", f"max({r['edge']} + {r['id']})", f"sum({r['vast']} * 4)"]
    calls += [f"avg({r['vast']})", f"count({r['id']}) FILTER (WHERE {r['edge']} * 3 > 9)"]
    keys = draw.pick([], [few], [f"{r['edge']} / 4611686018427387904.0 > 1"])
    outputs = keys + draw.sample(calls, draw.pick(1, 2)) + [f"sum({r['edge']})"]
    return Query(facts.select(outputs) + " GROUP BY 1" * len(keys), may_overflow=True)


def grouping_sets(draw: Draw) -> Query:
    source = aggregated_source(draw)
    names = draw.sample(["few", "flag", "mood", "label"], 2)
    x, y = (draw.choice(source.scope)[name].sql for name in names)
    if names[0] == "few" or draw.chance(0.3):
        # The planner simplifies these, and one key may then be part of the other, or the same.
        few = draw.choice(source.scope)["few"].sql
        x = draw.pick(f"{few} + (0 + 1)", f"coalesce({few}, 1 + 1)", f"(true AND {few} > 2)")
        y = draw.pick(y, y, few, f"{few} + 1")
    outputs = [x, y, f"grouping({x}, {y})", *aggregates(draw, source.scope)]
    sets = draw.pick(
        f"ROLLUP ({x}, {y})",
        f"CUBE ({x}, {y})",
        f"GROUPING SETS ({x}, {y}, ())",
        f"{x}, ROLLUP ({y})",
    )
    # Before 18, PostgreSQL does not sort by a key that WHERE holds to one value, although
    # grouping sets make it null in some rows.  So the order is put on an outer query.
    select = f"SELECT * FROM ({source.select(outputs)} GROUP BY {sets} OFFSET 0) sets"
    return finish(draw, select, len(outputs), short=True)


def distinct(draw: Draw) -> Query:
    source = aggregated_source(draw)
    outputs = [
        draw.pick(constant(draw), value(draw, source.scope).sql, group_key(draw, source.scope))
        for _ in range(draw.randint(1, 2))
    ]
    return plain_select(draw, source, outputs, "DISTINCT ")


def distinct_on(draw: Draw) -> Query:
    source = draw.weighted({one_table: 3, short_source: 1})(draw)
    key = group_key(draw, source.scope)
    outputs = [key, *values(draw, source.scope)]
    order = order_by(draw, [key, *sort_keys(draw, source.scope), *source.ids])
    select = f"{source.select(outputs, f'DISTINCT ON ({key}) ')} {order}"
    return Query(f"{select} {limit(draw, unlimited=True)}" if draw.chance(0.5) else select, (0,))


def window(draw: Draw) -> Query:
    source = draw.weighted({one_table: 1, short_source: 2})(draw)
    keys = sort_keys(draw, source.scope)
    x = column(draw, source.scope, *INTEGERS).sql
    frame = ""
    if draw.chance(0.5):
        call = draw.pick("rank()", "dense_rank()", "count(*)", f"sum({x})", f"min({x})")
    else:
        # These tell rows that tie apart, so none may tie.
        keys += source.ids
        call = draw.pick("row_number()", f"lag({x})", f"first_value({x})", f"sum({x})")
        frame = draw.pick("", " ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING")
    partition = f"PARTITION BY {group_key(draw, source.scope)} " * draw.chance(0.4)
    outputs = [f"{call} OVER ({partition}{order_by(draw, keys)}{frame})", keys[0], source.ids[0]]
    select = source.select(outputs)
    if call.endswith("()") and draw.chance(0.5):
        select = f"SELECT * FROM ({select}) ranked WHERE c1 <= 3"
    return finish(draw, select, len(outputs), short=source.short)


def scalar_subselect(draw: Draw, outer: Scope) -> str:
    kind = draw.weighted({"aggregate": 3, "filter": 3, "first": 3, "groups": 1, "exists": 1})
    if kind == "exists":
        return existence(draw, outer, negated=draw.chance(0.5))
    if kind == "filter":
        # The outer row may reach the scan through the aggregate alone.
        inner = correlated(draw, outer) if draw.chance(0.4) else narrowed(draw, table(draw))
        filter_by = comparison(draw, draw.choice(outer), inner.scope[0])
        return f"(SELECT {aggregate(draw, inner.scope, filter_by)} {inner})"
    inner = correlated(draw, outer, loosely=draw.chance(0.25))
    if kind == "aggregate":
        return f"(SELECT {aggregate(draw, inner.scope)} {inner})"
    if kind == "groups":
        return f"ARRAY(SELECT count(*) {inner} GROUP BY {group_key(draw, inner.scope)} ORDER BY 1)"
    output = value(draw, inner.scope).sql
    return f"ARRAY(SELECT {output}::text {inner} {first_rows(draw, inner.scope)})"


def subselects(draw: Draw) -> Query:
    source = few_rows(draw)
    outputs = [source.ids[0], scalar_subselect(draw, source.scope)]
    if draw.chance(0.2):
        inner = one_table(draw)
        name = draw.pick("id", "near", "ts", "amount", "code", "day")
        bound = f"(SELECT {draw.pick('min', 'max')}({inner.scope[0][name].sql}) {inner})"
        source.conditions.append(f"{source.scope[0][name].sql} {draw.choice(OPERATORS)} {bound}")
    return plain_select(draw, source, outputs)


def joined_groups(draw: Draw) -> Query:
    """An aggregating scan as one side of a join, where it may be run again or be shared."""
    outer = few_rows(draw)
    lateral = draw.chance(0.5)
    inner = correlated(draw, outer.scope) if lateral else one_table(draw)
    name = draw.pick("few", "step", "label", "day", "holes")
    groups = inner.select([inner.scope[0][name].sql, aggregate(draw, inner.scope)]) + " GROUP BY 1"
    on = "true" if lateral else f"groups.c1 = {outer.scope[0][name].sql}"
    prefix, right = "", f"{'LATERAL ' * lateral}({groups}) groups"
    if not lateral and draw.chance(0.5):
        prefix, right = f"WITH groups AS {draw.pick('', 'MATERIALIZED ')}({groups}) ", "groups"
    outer.tables += f" {draw.pick('JOIN', 'LEFT JOIN')} {right} ON {on}"
    select = prefix + outer.select([outer.ids[0], "groups.c1", "groups.c2"])
    return finish(draw, select, 3, short=True)


def set_operation(draw: Draw) -> Query:
    names = draw.sample(NAMES, draw.randint(1, 2))
    short = draw.chance(0.6)
    select = ""
    for _ in range(draw.pick(2, 2, 3)):
        source = one_table(draw)
        ending = ""
        if short and draw.chance(0.3):
            ending = f" {first_rows(draw, source.scope)}"
        elif short:
            source.conditions.append(narrow_condition(draw, source.scope[0]))
        if select:
            select += draw.pick(" UNION ", " UNION ", " INTERSECT ", " EXCEPT ")
            select += draw.pick("", "ALL ")
        select += f"({source.select([source.scope[0][name].sql for name in names])}{ending})"
    return finish(draw, select, len(names), short=short)


# The numbers say how often each is drawn.
SHAPES: dict[Callable[[Draw], Query], float] = {
    scan: 4,
    top_rows: 24,
    unordered_limit: 1,
    join: 20,
    locking_join: 2,
    grouped: 26,
    star: 5,
    overflow: 2,
    grouping_sets: 3,
    distinct: 4,
    distinct_on: 4,
    window: 4,
    subselects: 6,
    joined_groups: 3,
    set_operation: 3,
}

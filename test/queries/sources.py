"""FROM and WHERE clauses.

Every relation here, whether a table or a sub-select, has all the columns and a unique id.  So any
of them can stand wherever another can.

No join can explode.  Its keys match a row with about one other, and one side is narrowed to a few
dozen rows, so that even a nested loop over whole tables ends soon.
"""

from dataclasses import dataclass, field

from .columns import NAMES, ROWS
from .draw import Draw
from .expressions import (
    OPERATORS,
    Relation,
    Scope,
    condition,
    narrow_condition,
    relation,
)
from .ordering import first_rows, order_by, sort_keys
from .tables import TABLES

JOIN_KEYS = ("id", "id", "id", "near", "link")


@dataclass
class Source:
    tables: str
    scope: Scope
    conditions: list[str] = field(default_factory=list)
    short: bool = False  # has few enough rows that all can be output

    def __str__(self) -> str:
        where = f" WHERE {' AND '.join(self.conditions)}" if self.conditions else ""
        return f"FROM {self.tables}{where}"

    def select(self, outputs: list[str], modifier: str = "") -> str:
        columns = ", ".join(f"{sql} AS c{index + 1}" for index, sql in enumerate(outputs))
        return f"SELECT {modifier}{columns} {self}"

    @property
    def ids(self) -> list[str]:
        """Together they tell any two rows apart."""
        return [r["id"].sql for r in self.scope]


def table(draw: Draw, schema: str = "") -> Source:
    alias = draw.alias()
    return Source(f"{schema}{draw.weighted(TABLES).__name__} {alias}", [relation(alias)])


def filtered(draw: Draw, source: Source, probability: float = 0.5) -> Source:
    if draw.chance(probability):
        source.conditions.append(condition(draw, source.scope))
    return source


def narrowed(draw: Draw, source: Source) -> Source:
    source.conditions.append(narrow_condition(draw, source.scope[0]))
    source.short = True
    return source


def subselect(draw: Draw, inner: Source, ending: str = "", lateral: bool = False) -> Source:
    alias = draw.alias()
    columns = ", ".join(inner.scope[0][name].sql for name in NAMES)
    sql = f"{'LATERAL ' * lateral}(SELECT {columns} {inner} {ending}".rstrip() + f") {alias}"
    return Source(sql, [relation(alias)], short=inner.short)


def few_rows(draw: Draw) -> Source:
    """One relation of a few dozen rows."""
    kind = draw.weighted({"table": 6, "heap": 1, "first": 2, "ties": 0.5, "fenced": 0.5})
    inner = table(draw, "heap." if kind == "heap" else "")
    if kind == "first":
        inner.short = True
        return subselect(draw, filtered(draw, inner), first_rows(draw, inner.scope))
    narrowed(draw, inner)
    if kind == "ties":
        order = order_by(draw, sort_keys(draw, inner.scope))
        return subselect(draw, inner, f"{order} FETCH FIRST 5 ROWS WITH TIES")
    return subselect(draw, inner, "OFFSET 0") if kind == "fenced" else inner


def match(draw: Draw, outer: Relation, inner: Relation, equality: bool = False) -> str:
    """A condition under which an outer row has few partners."""
    x = inner[draw.choice(JOIN_KEYS)].sql
    y = outer[draw.choice(JOIN_KEYS)].sql
    if equality or draw.chance(0.65):
        return f"{x} = {y}"
    name = draw.pick("trace", "ts")
    return draw.pick(
        f"{inner[name].sql} = {outer[name].sql}",
        f"{x} = {y} + 1",
        f"{x} BETWEEN {y} AND {y} + 2",
        f"{x} IN ({y}, {outer['step'].sql})",
        f"({x} = {y} OR {inner['id'].sql} = 7)",
        f"{x} = {y} AND {comparison(draw, outer, inner)}",
    )


def comparison(draw: Draw, outer: Relation, inner: Relation) -> str:
    """A condition under which an outer row may have any number of partners."""
    name = draw.choice(NAMES)
    return f"{inner[name].sql} {draw.pick('=', '=', *OPERATORS)} {outer[name].sql}"


def correlated(draw: Draw, outer: Scope, loosely: bool = False) -> Source:
    """A table that is scanned again for each outer row."""
    inner = table(draw)
    link = comparison if loosely else match
    inner.conditions.append(link(draw, draw.choice(outer), inner.scope[0]))
    return filtered(draw, inner, 0.3)


def prefer_nested_loops(draw: Draw) -> None:
    draw.settings |= {"enable_hashjoin": "off", "enable_mergejoin": "off", "enable_nestloop": "on"}
    if draw.chance(0.7):
        draw.settings["enable_material"] = "off"


def add_join(draw: Draw, left: Source) -> None:
    """Joins one more table to a source that is short."""
    kind = draw.weighted({"inner": 4, "left": 2, "right": 1, "semi": 2, "anti": 1, "lateral": 3})
    if kind in ("semi", "anti"):
        left.conditions.append(existence(draw, left.scope, negated=kind == "anti"))
        return
    if kind == "lateral":
        inner = correlated(draw, left.scope, loosely=(loosely := draw.chance(0.3)))
        if loosely:
            # The limit keeps the join small.  It may depend on the outer row too.
            count = draw.pick("1", "2", f"coalesce({left.scope[0]['few'].sql} / 2, 0)")
            ending = f"{order_by(draw, sort_keys(draw, inner.scope) + inner.ids)} LIMIT {count}"
        else:
            ending = draw.pick("", "OFFSET 0", first_rows(draw, inner.scope))
        right = subselect(draw, inner, ending, lateral=True)
        left.tables += f" {draw.pick('JOIN', 'LEFT JOIN')} {right.tables} ON true"
    else:
        right = table(draw)
        if draw.chance(0.15):
            right = subselect(draw, filtered(draw, right))
        on = match(draw, draw.choice(left.scope), right.scope[0])
        if draw.chance(0.25):
            on += f" AND {condition(draw, right.scope + left.scope, 1)}"
        if kind == "right":
            joined = f"({left.tables})" if len(left.scope) > 1 else left.tables
            left.tables = f"{right.tables} RIGHT JOIN {joined} ON {on}"
        else:
            left.tables += f" {kind.upper()} JOIN {right.tables} ON {on}"
    left.scope += right.scope


def existence(draw: Draw, outer: Scope, negated: bool) -> str:
    if draw.chance(0.7):
        return f"{'NOT ' * negated}EXISTS (SELECT {correlated(draw, outer)})"
    inner = filtered(draw, table(draw))
    x, y = (r[draw.choice(JOIN_KEYS)].sql for r in (draw.choice(outer), inner.scope[0]))
    return f"{x} {'NOT ' * negated}IN (SELECT {y} {inner})"


def lookup_join(draw: Draw) -> Source:
    """A few rows, and their partners in one or two more tables."""
    source = few_rows(draw)
    for _ in range(draw.pick(1, 1, 1, 2)):
        add_join(draw, source)
    if draw.chance(0.6):
        prefer_nested_loops(draw)
    return filtered(draw, source, 0.2)


def full_join(draw: Draw) -> Source:
    """Both sides are cut to about the same ids, so that some rows match and some do not."""
    start = draw.randrange(ROWS)
    sides = []
    for _ in range(2):
        side = table(draw)
        key = side.scope[0][draw.pick("id", "near")].sql
        side.conditions.append(f"{key} BETWEEN {start} AND {start + 30}")
        sides.append(subselect(draw, filtered(draw, side, 0.3)))
    left, right = sides
    on = f"{left.scope[0][draw.pick('id', 'near')].sql} = {right.ids[0]}"
    tables = f"{left.tables} FULL JOIN {right.tables} ON {on}"
    return Source(tables, left.scope + right.scope, short=True)


def sieving_join(draw: Draw) -> Source:
    """A join drops most of the first table, so a LIMIT takes many more of its rows than it says."""
    source = table(draw)
    sieve = narrowed(draw, table(draw, draw.pick("heap.", "heap.", "")))
    on = match(draw, source.scope[0], sieve.scope[0], equality=True)
    if draw.chance(0.3):
        sieve.conditions.append(on)
        source.conditions.append(f"EXISTS (SELECT {sieve})")
    else:
        source.tables += f" JOIN {sieve.tables} ON {on}"
        source.scope += sieve.scope
        source.conditions += sieve.conditions
    # Without it, the sieve might be scanned once for each row of a whole table.
    draw.settings["enable_material"] = "on"
    source.short = True
    return source


def whole_join(draw: Draw) -> Source:
    """The one join of two whole tables.  It is left a hash join, which makes it cheap."""
    left, right = filtered(draw, table(draw)), table(draw)
    key = draw.pick("id", "id", "id", "near", "link")
    on = f"{left.scope[0][key].sql} = {right.ids[0]}"
    tables = f"{left.tables} {draw.pick('JOIN', 'JOIN', 'LEFT JOIN')} {right.tables} ON {on}"
    draw.settings |= {"enable_hashjoin": "on", "enable_nestloop": "off"}
    if draw.chance(0.5):
        draw.settings["enable_partitionwise_join"] = "on"
    return Source(tables, left.scope + right.scope, left.conditions)


def one_table(draw: Draw) -> Source:
    return filtered(draw, table(draw))


def any_join(draw: Draw) -> Source:
    return draw.weighted({lookup_join: 12, full_join: 1, sieving_join: 1, whole_join: 2})(draw)


def short_source(draw: Draw) -> Source:
    return draw.weighted({few_rows: 6, lookup_join: 3, full_join: 1})(draw)

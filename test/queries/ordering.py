"""ORDER BY and LIMIT, and the record of how much they decide about an answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from .columns import one_of
from .draw import Draw
from .expressions import Scope, clustered_column, column, computed


@dataclass(frozen=True)
class Query:
    sql: str
    # The output columns, from 0, whose values must come in the same sequence on both sides.
    # Rows that tie on all of them may come in any order.
    keys: tuple[int, ...] = ()
    # Whether an OFFSET, or a LIMIT, may keep any part of the first, or the last, group of ties.
    open_start: bool = False
    open_end: bool = False
    # Whether the heap may raise an overflow, which the other side must then raise too.
    may_overflow: bool = False


def directed(draw: Draw, key: object) -> str:
    nulls = draw.pick("", "", "", " NULLS FIRST", " NULLS LAST")
    return f"{key}{draw.pick('', '', ' DESC')}{nulls}"


def order_by(draw: Draw, keys: Sequence[object]) -> str:
    return "ORDER BY " + ", ".join(directed(draw, key) for key in keys)


def sort_keys(draw: Draw, scope: Scope) -> list[str]:
    """Mostly led by a column of the first relation, as an ordered scan needs."""
    leader = draw.weighted({clustered_column: 6, column: 3, computed: 1})
    keys = [leader(draw, scope[:1] if draw.chance(0.85) else scope).sql]
    for _ in range(draw.pick(0, 1, 1, 2)):
        keys.append((computed(draw, scope) if draw.chance(0.4) else column(draw, scope)).sql)
    return keys


def limit(draw: Draw, ties: bool = False, unlimited: bool = False) -> str:
    """A NULL means no limit, so it is drawn only where the whole answer is short."""
    counts = [0, 1, 1, 1, 2, 3, 3, 5, 5, 10, 10, 30, 70] + [None] * (unlimited and not ties)
    count = draw.argument("int8", one_of(*counts))
    return f"FETCH FIRST ({count}) ROWS WITH TIES" if ties else f"LIMIT {count}"


def offset(draw: Draw) -> str:
    return f"OFFSET {draw.argument('int8', one_of(None, 0, 1, 4, 20, 130, 900))}"


def first_rows(draw: Draw, scope: Scope) -> str:
    """For a sub-select, whose rows must not be left open.  Each relation's id is unique."""
    keys = sort_keys(draw, scope) + [r["id"].sql for r in scope]
    return f"{order_by(draw, keys)} {limit(draw)}" + (f" {offset(draw)}" * draw.chance(0.1))


def finish(
    draw: Draw,
    select: str,
    width: int,
    *,
    short: bool,
    keys: Sequence[int] = (),
    hidden: Sequence[str] = (),
    allow_ties: bool = True,
) -> Query:
    """Perhaps orders and limits a SELECT of so many columns.  It is limited unless it is short.

    The order starts with the hidden expressions, which are not output, or with the output columns
    in keys.  Without either, keys are drawn here or there is no order.
    """
    everything = list(range(width))
    if not keys and not hidden and (draw.chance(0.5) or not short):
        keys = draw.sample(everything, draw.randint(1, min(width, 2)))

    # Ties can be seen only in the output, and a cursor's positions allow none.  So in those cases
    # every output column joins the order, after which rows that tie are alike.
    if hidden or draw.scrolled or (keys and draw.chance(0.2)):
        keys = [*keys, *(index for index in everything if index not in keys)]
    if not keys:
        return Query(select)
    total = len(keys) == width

    clauses = [select, order_by(draw, [*hidden, *(index + 1 for index in keys)])]
    # A cursor fetches only a few rows, so it needs no limit.
    limited = draw.chance(0.4) if short or draw.scrolled else True
    ties = limited and draw.chance(0.15) and allow_ties
    skips = limited and draw.chance(0.2)
    clauses += [offset(draw)] if skips else []
    clauses += [limit(draw, ties, unlimited=short)] if limited else []
    return Query(
        " ".join(clauses),
        tuple(keys),
        open_start=skips and not total,
        open_end=limited and not ties and not total,
    )

"""The ways to run a query, and the case that a seed and a number stand for."""

from collections.abc import Callable
from dataclasses import dataclass

from .columns import ZONES
from .draw import Draw, literal
from .ordering import Query
from .settings import choose_settings
from .shapes import SHAPES


@dataclass(frozen=True)
class Run:
    """Both sides run the statements, and the rows of each one are compared as the query says."""

    query: Query
    statements: list[str]
    # The index of the statement whose plan is examined.
    explained: int = 0


def new_query(draw: Draw) -> Query:
    return draw.weighted(SHAPES)(draw)


def directly(draw: Draw) -> Run:
    query = new_query(draw)
    return Run(query, [query.sql])


def prepared(draw: Draw) -> Run:
    """One plan, mostly a generic one, runs twice with different parameters."""
    draw.prepared = True
    query = new_query(draw)
    if draw.chance(0.85):
        draw.settings["plan_cache_mode"] = "force_generic_plan"

    def listed(items: list[str]) -> str:
        return f" ({', '.join(items)})" if items else ""

    statements = [f"PREPARE query{listed([p.type for p in draw.parameters])} AS {query.sql}"]
    for _ in range(2):
        arguments = [literal(p.sample(draw), p.type) for p in draw.parameters]
        statements.append(f"EXECUTE query{listed(arguments)}")
    return Run(query, [*statements, "DEALLOCATE query"], explained=1)


def by_cursor(draw: Draw) -> Run:
    """A cursor is planned to start fast, and is then read to its end."""
    query = new_query(draw)
    return Run(query, [f"DECLARE c NO SCROLL CURSOR FOR {query.sql}", "FETCH ALL c"])


def by_scrolling(draw: Draw) -> Run:
    draw.scrolled = True
    query = new_query(draw)
    statements = [f"DECLARE c SCROLL CURSOR FOR {query.sql}", f"FETCH {draw.pick(1, 5, 20)} c"]
    for _ in range(draw.randint(2, 5)):
        count = draw.pick(1, 3, 12)
        statements += draw.pick(
            [f"FETCH FORWARD {count} c"],
            [f"FETCH BACKWARD {count} c"],
            [f"FETCH RELATIVE {draw.pick(-2, 0, 40)} c"],
            [f"MOVE ABSOLUTE {draw.pick(0, 2, 150, 1100)} c", f"FETCH FORWARD {count} c"],
            ["FETCH LAST c", f"FETCH BACKWARD {count} c"],
            ["FETCH FIRST c"],
        )
    return Run(query, statements)


# The numbers say how often each is drawn.
WAYS: dict[Callable[[Draw], Run], float] = {
    directly: 70,
    prepared: 15,
    by_cursor: 5,
    by_scrolling: 10,
}


@dataclass(frozen=True)
class Case:
    number: int
    run: Run
    preamble: list[str]
    settings: dict[str, str]

    def script(self, side: str, explain: str = "") -> list[str]:
        """The transaction of the side "heap" or "zoned", perhaps with an EXPLAIN of the query."""
        settings = self.settings if side == "zoned" else {}
        statements = list(self.run.statements)
        if explain:
            statements.insert(self.run.explained, f"{explain} {statements[self.run.explained]}")
        return [
            "BEGIN",
            f"SET LOCAL search_path = {side}, public",
            *(f"SET LOCAL {name} = '{value}'" for name, value in settings.items()),
            *self.preamble,
            *statements,
            "ROLLBACK",
        ]


def make_case(seed: int, number: int) -> Case:
    draw = Draw(f"{seed} {number}")
    run = draw.weighted(WAYS)(draw)
    if draw.chance(0.7):
        draw.preamble.append(f"SET LOCAL timezone = '{draw.choice(ZONES)}'")
    return Case(number, run, draw.preamble, choose_settings(draw))

"""TAP lines for the outcomes, and for each failure a script that psql can run."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from .cases import make_case
from .client import DATABASE, Outcome, database_statements
from .plans import PATHS
from .tables import setup_statements

BATCH = 1000  # queries to an "ok" line
FAILURES_PRINTED = 10  # in full; the rest are only saved

# Shares of fewer queries than this vary too much to be judged.
QUERIES_FOR_SHARES = 1000

# Two empty answers agree too easily.
LEAST_SHARE_WITH_ROWS = 0.6


def as_script(statements: Iterable[str]) -> str:
    return "".join(f"{statement};\n" for statement in statements)


class Report:
    def __init__(self, seed: int, output: Path) -> None:
        self.seed = seed
        self.output = output
        self.queries = 0
        self.failures = 0
        self.with_rows = 0
        self.paths: Counter[str] = Counter()
        self.agreed = 0  # since the last "ok" line
        self.passed = True

    def verdict(self, passed: bool, text: str) -> None:
        print(f"{'ok' if passed else 'not ok'} - {text}", flush=True)
        self.passed &= passed

    def save_setup(self) -> None:
        self.output.mkdir(parents=True, exist_ok=True)
        (self.output / "setup.sql").write_text(
            f"-- Creates the database {DATABASE} afresh, with the tables of seed {self.seed}.\n"
            "-- Its files go to /tmp on the server, or where psql -v directory=... says.\n"
            "\\if :{?directory}\n\\else\n\\set directory /tmp\n\\endif\n"
            + as_script(database_statements(":'directory'"))
            + f"\\connect {DATABASE}\n"
            + as_script(setup_statements(self.seed))
        )

    def add(self, outcome: Outcome) -> None:
        self.queries += 1
        self.with_rows += outcome.has_rows
        self.paths.update(outcome.paths)
        if outcome.problem:
            self.add_failure(outcome)
        else:
            self.agreed += 1
        if self.queries % BATCH == 0:
            self.end_batch()

    def add_failure(self, outcome: Outcome) -> None:
        case = make_case(self.seed, outcome.number)
        script = (
            "".join(f"-- {line}\n" for line in outcome.problem)
            + f"-- To run it alone: make test SEED={self.seed} QUERY_NUMBER={case.number}\n"
            + "\\set QUIET on\n\\ir setup.sql\n\\echo heap\n"
            + as_script(case.script("heap"))
            + "\\echo zoned\n"
            + as_script(case.script("zoned", "EXPLAIN"))
        )
        path = self.output / f"query-{case.number}.sql"
        path.write_text(script)
        self.failures += 1
        self.verdict(False, f"query {case.number} of seed {self.seed}: {outcome.problem[0]}")
        print(f"# psql -f {path}")
        if self.failures <= FAILURES_PRINTED:
            print("".join(f"    {line}\n" for line in script.splitlines()), flush=True)

    def end_batch(self) -> None:
        if self.agreed:
            self.verdict(True, f"{self.agreed} queries agree with the heap, of {self.queries} run")
        self.agreed = 0

    def judge_share(self, count: int, least: float, what: str) -> None:
        self.verdict(count >= least * self.queries, f"at least {least:.0%} of the queries {what}")
        print(f"# {count / self.queries:.1%} of the queries {what}")

    def finish(self) -> None:
        self.end_batch()
        if self.queries >= QUERIES_FOR_SHARES:
            self.judge_share(self.with_rows, LEAST_SHARE_WITH_ROWS, "return rows")
            for name, path in PATHS.items():
                self.judge_share(self.paths[name], path.least_share, f"take the {name} path")

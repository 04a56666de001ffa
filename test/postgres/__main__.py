"""Compares the results of pg_regress with PostgreSQL's expected files, and prints TAP."""

import argparse
import difflib
import re
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from .outputs import Difference, Script

MOST_LINES_SHOWN = 16


@dataclass
class Excuse:
    why: str
    statements: dict[str, list[str]]
    prints: str = ""

    def covers(self, test: str, difference: Difference) -> bool:
        new = set(difference.actual) - set(difference.expected)
        if self.prints:
            fits = bool(re.search(self.prints, "\n".join(difference.actual)))
        else:
            fits = not any(re.match("ERROR|WARNING|FATAL|server closed", line) for line in new)
        return fits and any(
            re.search(pattern, difference.statement, re.IGNORECASE)
            for pattern in self.statements.get(test, [])
        )


def read_excuses() -> list[Excuse]:
    text = Path(__file__).with_name("differences.toml").read_text()
    return [
        Excuse(entry.pop("why"), prints=entry.pop("prints", ""), statements=entry)
        for entry in tomllib.loads(text)["difference"]
    ]


def find_differences(scripts: Path, result: Path) -> list[Difference]:
    """From the closest of the files that PostgreSQL expects."""
    script = Script(scripts / "sql" / f"{result.stem}.sql")
    expected = scripts / "expected"
    choices = [expected / result.name, *expected.glob(f"{result.stem}_[0-9].out")]
    return min((script.differences(choice, result) for choice in choices), key=len)


def show(difference: Difference) -> None:
    print(f"# line {difference.line}: {difference.statement[:300]}")
    lines = difflib.unified_diff(difference.expected, difference.actual, n=0)
    for line in [line for line in list(lines)[2:] if line[0] != "@"][:MOST_LINES_SHOWN]:
        print(f"#     {line[:200]}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scripts", type=Path, help="src/test/regress of PostgreSQL's source")
    parser.add_argument("results", type=Path)
    arguments = parser.parse_args()
    excuses = read_excuses()

    failures = 0
    for result in sorted(arguments.results.glob("*.out")):
        unexcused = [
            difference
            for difference in find_differences(arguments.scripts, result)
            if not any(excuse.covers(result.stem, difference) for excuse in excuses)
        ]
        failures += bool(unexcused)
        print(f"{'not ok' if unexcused else 'ok'} - {result.stem}")
        for difference in unexcused:
            show(difference)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

"""Runs PostgreSQL's isolation specs on archived rows.  scripts/test provides the server."""

import argparse
import difflib
import os
import re
import subprocess
import sys
from pathlib import Path

import psycopg

from .choice import CTIDS, SPECS

DATABASE = "isolation_regression"

# A parent takes its children along.  A table without columns cannot be archived.
ARCHIVE_ALL = """
setup {
    DO $$BEGIN
        PERFORM zoned_archive(oid) FROM pg_class c
        WHERE relkind IN ('r', 'p') AND relnatts > 0
        AND relnamespace::regnamespace::text !~ '^(pg_|information_schema|_zoned)'
        AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid);
        ASSERT FOUND;
    END$$;
}
"""


def restated(spec: str) -> str:
    for hot, archived in CTIDS.items():
        spec = spec.replace(hot, archived)
    end_of_setup = re.search(r"^(teardown|session)\b", spec, re.MULTILINE)
    assert end_of_setup
    return spec[: end_of_setup.start()] + ARCHIVE_ALL + spec[end_of_setup.start() :]


def run(tester: Path, name: str, spec: str) -> str:
    with psycopg.connect(autocommit=True) as admin:
        admin.execute(f"DROP DATABASE IF EXISTS {DATABASE} (FORCE)".encode())
        admin.execute(f"CREATE DATABASE {DATABASE} TEMPLATE specs".encode())
    # A step that waits where a heap's does not may hang.  Majors differ in how to limit that.
    settings = {
        "PGAPPNAME": f"isolation/{name}",
        "PGISOLATIONTIMEOUT": "30",
        "PG_TEST_TIMEOUT_DEFAULT": "15",
    }
    return subprocess.run(
        [tester, f"dbname={DATABASE}"],
        input=spec,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | settings,
        text=True,
        check=False,
    ).stdout


def comparable(output: str) -> dict[str, list[str]]:
    """The lines of each permutation, without plans, ctids and the widths of columns."""
    output = re.sub(r"^QUERY PLAN *\n.*?^\(\d+ rows?\)$", "", output, flags=re.M | re.S)
    output = re.sub(r"'\(\d+,\d+\)'|\(\d+,\d+\) *(?=\||$)", "(ctid)", output, flags=re.M)
    output = re.sub(r" +(?=\||$)|(?<=\|) +|^ +|^[-+]+$", "", output, flags=re.M)
    parts = [part.splitlines() for part in output.split("starting permutation: ")]
    return {lines[0]: lines for lines in parts if lines}


def differences(name: str, heap: str, zoned: str) -> list[str]:
    expected, actual = comparable(heap), comparable(zoned)
    return [
        line
        for steps in expected | actual
        for line in difflib.unified_diff(
            expected.get(steps, []), actual.get(steps, []), name, steps, lineterm=""
        )
    ]


def check(source: Path, tester: Path, name: str) -> list[str]:
    """Runs the spec on heaps only if its expected output, which is one major's, will not do."""
    spec = (source / f"specs/{name}.spec").read_text()
    zoned = run(tester, name, restated(spec))
    if not differences(name, (source / f"expected/{name}.out").read_text(), zoned):
        return []
    heap = run(tester, name, spec)
    if "starting permutation" not in heap or "setup failed" in heap:
        return ["The spec does not run on heaps.", *heap.splitlines()]
    return differences(name, heap, zoned)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--source", type=Path, required=True, help="PostgreSQL's src/test/isolation")
    add("--tester", type=Path, required=True, help="the program isolationtester")
    add("--only", default="", help="a regular expression for the specs' names")
    arguments = parser.parse_args()
    with psycopg.connect(autocommit=True) as admin:
        admin.execute("CREATE DATABASE specs")
    with psycopg.connect(dbname="specs", autocommit=True) as template:
        template.execute("CREATE EXTENSION zoned_fdw")

    failures = 0
    for pattern in " ".join(SPECS.values()).split():
        names = sorted(path.stem for path in arguments.source.glob(f"specs/{pattern}.spec"))
        assert names, pattern
        for name in filter(re.compile(arguments.only).match, names):
            problem = check(arguments.source, arguments.tester, name)
            failures += bool(problem)
            print(f"{'not ok' if problem else 'ok'} - {name}")
            print("".join(f"#   {line}\n" for line in problem[:60]), end="", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

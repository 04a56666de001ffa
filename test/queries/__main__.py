"""Compares random queries on zoned tables with the heap.  scripts/test provides the server."""

import argparse
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

from .cases import make_case
from .client import Client, Outcome, create_database
from .report import Report


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--directory", type=Path, required=True, help="where the server may keep files")
    add("--output", type=Path, required=True, help="where to save the scripts of failures")
    add("--seed", type=int, default=0, help="of the tables and the queries")
    add("--count", type=int, default=12000, help="how many queries to run")
    add("--only", type=int, metavar="NUMBER", help="run just this query")
    add("--clients", type=int, default=2, help="how many processes run queries")
    return parser.parse_args()


@cache
def own_client() -> Client:
    """Each process connects once."""
    return Client()


def run_case(seed: int, number: int) -> Outcome:
    return own_client().run(make_case(seed, number))


def main() -> int:
    arguments = parse_arguments()
    numbers = range(arguments.count) if arguments.only is None else [arguments.only]
    report = Report(arguments.seed, arguments.output)
    report.save_setup()
    create_database(arguments.seed, arguments.directory)

    started = time.monotonic()
    pool = ProcessPoolExecutor(arguments.clients)
    try:
        for outcome in pool.map(partial(run_case, arguments.seed), numbers, chunksize=25):
            report.add(outcome)
    finally:
        pool.shutdown(cancel_futures=True)
    report.finish()
    seconds = time.monotonic() - started
    print(f"# {report.failures} of {report.queries} queries failed, in {seconds:.0f} s")
    return 0 if report.passed else 1


if __name__ == "__main__":
    sys.exit(main())

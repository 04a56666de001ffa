"""Runs random histories of zoned tables and their heap twins.  scripts/test provides the server."""

import argparse
import subprocess
import sys
from collections import Counter
from pathlib import Path

import psycopg

from . import migrations, sessions
from .checks import DifferenceError


def passes(history: migrations.MigrationsHistory | sessions.SessionsHistory, script: Path) -> bool:
    try:
        history.run()
    except (DifferenceError, psycopg.Error, subprocess.CalledProcessError) as error:
        script.write_text("\n".join(history.script))
        print(f"not ok - {script}")
        for line in f"{error} {getattr(error, 'stderr', '')}".splitlines():
            print(f"#   {line[:1000]}", flush=True)
        return False
    finally:
        history.close()
    return True


def report(is_ok: bool, text: str) -> bool:
    print(f"{'ok' if is_ok else 'not ok'} - {text}", flush=True)
    return is_ok


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--programs", type=Path, required=True, help="where pg_dump and psql are")
    add("--directory", type=Path, required=True, help="where the server may keep files")
    add("--output", type=Path, required=True, help="where to save the scripts of failures")
    add("--seed", type=int, default=0)
    add("--count", type=int, default=24, help="how many histories of each kind to run")
    add("--kind", choices=["sessions", "migrations"], help="run only one kind")
    arguments = parser.parse_args()
    results = []

    for kind, module in {"sessions": sessions, "migrations": migrations}.items():
        if arguments.kind not in (None, kind):
            continue
        tally: Counter[str] = Counter()
        failures = 0
        for number in range(arguments.count):
            seed, directory = f"{arguments.seed} {number}", f"{arguments.directory}/{number}"
            history = (
                sessions.SessionsHistory(seed, tally)
                if module is sessions
                else migrations.MigrationsHistory(
                    seed, arguments.programs, directory, number % 3 == 2, tally
                )
            )
            failures += not passes(history, arguments.output / f"{kind}_{number}.sql")
        results.append(report(not failures, f"{kind}: {failures} of {arguments.count} differ"))
        for outcome, least in module.LEAST_SHARES.items():
            share = tally[outcome] / (arguments.count * module.STEPS_IN_HISTORY)
            results.append(report(share >= least, f"{kind}: {share:.1%} of steps: {outcome}"))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

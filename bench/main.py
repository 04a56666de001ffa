"""Benchmarks zoned_fdw against its peers.  scripts/bench provides the server and calls this."""

import argparse
import sys
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path

import report
import workload
from chart import chart
from compare import Results, compare
from costs import calibrate
from database import progress
from growth import growth
from many_files import many_files
from plans import plan_choice
from targets import targets_of, verdicts


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--directory", type=Path, required=True, help="where the server may keep files")
    add("--rows", type=int, default=workload.REFERENCE_ROWS)
    add("--seed", type=int, default=0)
    add("--systems", type=str.split, default="*", help="glob patterns")
    add("--queries", type=str.split, default="*", help="glob patterns")
    add("--rewrite", choices=["changed", "always", "never"], default="changed")
    add("--flights", type=Path, help="the flights as CSV, plain or compressed with zstd")
    add("--growth", type=int, nargs="+", metavar="ROWS", help="measure growth instead")
    add("--costs", action="store_true", help="calibrate the cost model instead")
    add("--plans", action="store_true", help="measure the choice of plans instead")
    add("--files", action="store_true", help="measure a table of many files instead")
    add("--minio", type=Path, help='the program, for the system "bucket"')
    add("--markdown", type=Path, help="a page whose tables to replace")
    add("--chart", type=Path, help="an SVG file to write")
    return parser.parse_args()


def select(names: list[str], patterns: list[str]) -> list[str]:
    return [name for name in names if any(fnmatch(name, pattern) for pattern in patterns)]


def compare_all(arguments: argparse.Namespace) -> list[Results]:
    datasets = [
        workload.events(arguments.rows, arguments.seed),
        *workload.dashboards(arguments.rows, arguments.seed),
        workload.documents(arguments.rows * 3 // 10, arguments.seed),
    ]
    if arguments.flights:
        datasets.append(workload.flights(arguments.flights))
    else:
        progress("skipping the flights: FLIGHTS does not name their file")

    results = []
    for dataset in datasets:
        systems = select([*dataset.maps, *dataset.peers], arguments.systems)
        queries = select(list(dataset.queries), arguments.queries)
        if systems and queries:
            results.append(
                compare(dataset, systems, queries, arguments.directory, arguments.rewrite)
            )
    return results


def measure_bucket(arguments: argparse.Namespace) -> dict[str, list[str]]:
    dataset = workload.events(arguments.rows, arguments.seed)
    queries = select(list(dataset.queries), arguments.queries)
    if not select(["bucket"], arguments.systems) or not queries:
        return {}
    if not arguments.minio or not find_spec("duckdb"):
        progress("skipping the bucket: it needs MinIO, and DuckDB with httpfs")
        return {}
    from bucket import cold_storage

    text = cold_storage(dataset, queries, arguments.minio, arguments.directory, arguments.rewrite)
    return {"bucket": [text]}


def comparison(results: list[Results]) -> list[str]:
    targets = [target for r in results for target in targets_of(r)]
    return [*map(report.section, results), verdicts(targets)]


def main() -> None:
    arguments = parse_arguments()
    results = []
    blocks: dict[str, list[str]] = {}  # the parts of each, by its marker in the page
    if arguments.growth:
        blocks["growth"] = [growth(arguments.growth, arguments.seed, arguments.directory)]
    elif arguments.costs:
        blocks["costs"] = [calibrate(arguments.directory)]
    elif arguments.files:
        blocks["files"] = [many_files(arguments.directory)]
    elif arguments.plans:
        blocks["plans"] = [plan_choice(arguments.queries, arguments.directory)]
    else:
        results = compare_all(arguments)
        blocks |= measure_bucket(arguments)
        if not results and not blocks:
            sys.exit("no system and query match SYSTEMS and QUERIES")
        if others := [r for r in results if not r.dataset.kind]:
            blocks["bench"] = [report.METHOD, *comparison(others)]
        if dashboards := [r for r in results if r.dataset.kind]:
            blocks["dashboards"] = comparison(dashboards)

    texts = {marker: "\n\n".join([report.machine(), *parts]) for marker, parts in blocks.items()}
    print("\n\n".join(texts.values()))
    if any(r.wrong for r in results):
        sys.exit("some answers differ from the heap's")
    if arguments.markdown:
        for marker, text in texts.items():
            report.save(arguments.markdown, marker, text)
    if arguments.chart and "bench" in blocks:
        arguments.chart.write_text(chart(results[0]))


if __name__ == "__main__":
    main()

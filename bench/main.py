"""Benchmarks zoned_fdw against its peers.  scripts/bench provides the server and calls this."""

import argparse
import sys
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path

import report
import workload
from application import application
from chart import chart
from compare import Results, compare
from costs import calibrate
from database import progress
from growth import growth
from live import live_tables
from many_files import many_files
from plans import plan_choice

PARTS = ["queries", "application", "live", "growth", "files", "plans", "costs"]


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
    add("--parts", type=str.split, default="queries", help=f"glob patterns of: {' '.join(PARTS)}")
    add("--growth", type=str.split, default="1000000 10000000 100000000", metavar="ROWS")
    add("--live", type=str.split, default="1000000 10000000", metavar="ROWS")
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


def measure_queries(arguments: argparse.Namespace) -> dict[str, list[str]]:
    results = compare_all(arguments)
    blocks: dict[str, list[str]] = {}
    for result in results:
        block = result.dataset.block
        blocks.setdefault(block, [report.METHOD] * (block == "bench")).append(
            report.section(result)
        )
    blocks |= measure_bucket(arguments)
    if not blocks:
        sys.exit("no system and query match SYSTEMS and QUERIES")
    if wrong := [wrong for result in results for wrong in result.wrong]:
        sys.exit(f"some answers differ from the heap's: {wrong}")
    if arguments.chart and "bench" in blocks:
        arguments.chart.write_text(chart(results[0]))
    return blocks


def measure(part: str, arguments: argparse.Namespace) -> dict[str, list[str]]:
    """The paragraphs of each block of the page, by the block's marker."""
    directory = arguments.directory
    match part:
        case "application":
            return {part: application(arguments.rows, arguments.seed)}
        case "live":
            return {part: live_tables(list(map(int, arguments.live)))}
        case "growth":
            return {part: [growth(list(map(int, arguments.growth)), arguments.seed, directory)]}
        case "files":
            return {part: [many_files(directory)]}
        case "plans":
            return {part: [plan_choice(arguments.queries, directory)]}
        case "costs":
            return {part: [calibrate(directory)]}
    return measure_queries(arguments)


def main() -> None:
    arguments = parse_arguments()
    parts = select(PARTS, arguments.parts)
    if not parts:
        sys.exit(f"PARTS must name some of: {' '.join(PARTS)}")
    blocks = {"machine": [report.machine()]}
    for part in parts:
        blocks |= measure(part, arguments)
        for marker, paragraphs in blocks.items():
            print(text := "\n\n".join(paragraphs), end="\n\n", flush=True)
            if arguments.markdown:
                report.save(arguments.markdown, marker, text)
        blocks.clear()


if __name__ == "__main__":
    main()

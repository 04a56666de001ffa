"""Measurements as Markdown, aligned so that a terminal shows it well too."""

import os
import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from itertools import groupby
from pathlib import Path
from statistics import geometric_mean

from changes import SINGLE_INSERTS, Changes
from compare import CORES, SHORT_MS, Results
from database import MB, connect, value
from system import MAX_RUNS, MIN_RUNS

METHOD = f"""\
Times are warm medians of {MIN_RUNS} to {MAX_RUNS} runs on {CORES} cores.
Where they are under {SHORT_MS:g} ms, the systems take turns.
Each goes from sending a query's text to holding its whole result: parsing, planning and execution,
with no conversion to Python values. PostgreSQL's include the round trip over a Unix socket and the
rows as text in libpq; DuckDB runs in process and returns an Arrow table. Nothing is subtracted:
`SELECT 1` shows each client's fixed cost."""


# These would flatter us: maps answer the first two, and DuckDB is unusually slow at the others.
OUTSIDE_MEANS = {"scan/extent", "scan/slowest", "scan/by_hour", "expr/hour_of_day"}


def number(x: float) -> str:
    return f"{x:,.0f}" if x >= 100 else f"{x:.3g}"


def table(header: list[str], rows: list[list[str]]) -> str:
    widths = [max(4, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0]] + [":".rjust(width, "-") for width in widths[1:]]

    def line(row: list[str]) -> str:
        cells = [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        return f"| {' | '.join(cells)} |"

    return "\n".join(map(line, [header, rule, *rows]))


def machine() -> str:
    about = Path("/proc/cpuinfo").read_text()
    kernels = "with AVX-512" if "avx512" in about else "without AVX-512"
    cpu = [f"{name} {kernels}" for name in re.findall(r"model name\s*: (.*)", about)[:1]]
    with connect("postgres") as connection:
        parts = [f"PostgreSQL {value(connection, 'SHOW server_version').split()[0]}"]
    with suppress(PackageNotFoundError):
        parts.append(f"DuckDB {version('duckdb')}")
    return ", ".join([*parts, *cpu, f"{os.cpu_count()} cores."])


def times_table(results: Results) -> str:
    names = list(results.sizes)
    ours = next(iter(results.dataset.maps))
    peers = [peer for peer in ("duckdb", "heap") if {peer, ours} <= set(names)]

    def row(label: str, by_system: dict[str, float]) -> list[str]:
        return [
            label,
            *(number(by_system[name]) if name in by_system else "**wrong**" for name in names),
            *(
                number(by_system[peer] / by_system[ours])
                if {peer, ours} <= by_system.keys()
                else ""
                for peer in peers
            ),
        ]

    rows: list[list[str]] = []
    for group, members in groupby(results.times, lambda query: query.split("/")[0]):
        times = {query: results.times[query] for query in members}
        rows += (row(query + " †" * (query in OUTSIDE_MEANS), t) for query, t in times.items())
        times = {query: t for query, t in times.items() if query not in OUTSIDE_MEANS}
        if len(times) > 1:
            means = {
                name: geometric_mean(t[name] for t in times.values())
                for name in names
                if all(name in t for t in times.values())
            }
            rows.append(row(f"**{group}, geometric mean**", means))
    rows.append(row("`SELECT 1`", results.floors))
    rows.append(row("size, MB", {name: size / MB for name, size in results.sizes.items()}))
    return table(["ms", *names, *(f"{peer} / {ours}" for peer in peers)], rows)


def writes_table(results: Results) -> str:
    rows = []
    for name, w in results.writes.items():
        seconds = [w.seconds, w.copy_seconds, w.seconds / w.copy_seconds]
        rows.append([name, *map(number, [*seconds, w.peak_bytes / MB, w.map_bytes / MB])])
    return table(["writing", "s", "binary COPY TO, s", "ratio", "memory, MB", "maps, MB"], rows)


def changes_table(changes: Changes) -> str:
    rows = {
        "deleting one user's rows, beside the heap": changes.erase,
        "deleting every tenth row, beside the heap": changes.delete_tenth,
        f"mean of {SINGLE_INSERTS:,} single-row INSERTs, beside a heap": changes.insert,
        **{
            f"{name} with those hot rows, beside none": c
            for name, c in changes.with_hot_rows.items()
        },
        **{f"{name} with 1% deleted at once": c for name, c in changes.deleted_at_once.items()},
        **{f"{name} with 1% deleted singly": c for name, c in changes.deleted_singly.items()},
        "compacting then, beside the first write": changes.compaction,
    }
    return (
        table(
            ["changing stored", "ms", "beside, ms", "ratio"],
            [[what, *map(number, (c.ms, c.baseline_ms, c.ratio))] for what, c in rows.items()],
        )
        + f"\n\nCompacting took {number(changes.compaction_bytes / MB)} MB of memory."
    )


def section(results: Results) -> str:
    parts = [f"### {results.dataset.title}", times_table(results)]
    if results.writes and results.dataset.block == "bench":
        parts.append(writes_table(results))
    if results.changes:
        parts.append(changes_table(results.changes))
    return "\n\n".join(parts)


def save(path: Path, marker: str, text: str) -> None:
    """Replace a page's text between the marker's comments, or append both."""
    begin, end = f"<!-- begin {marker} -->", f"<!-- end {marker} -->"
    before, _, rest = (path.read_text() if path.exists() else "").partition(begin)
    after = rest.partition(end)[2] or "\n"
    path.write_text(f"{before}{begin}\n\n{text}\n\n{end}{after}")

"""The project's performance targets, judged on whatever a run has measured."""

import operator
from collections.abc import Callable
from contextlib import suppress
from fnmatch import filter as matching
from statistics import geometric_mean
from typing import NamedTuple

from changes import Changes, Comparison
from compare import Results
from database import MB
from report import number, table

RELATIONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


class Target(NamedTuple):
    what: str
    relation: str
    bound: float
    measure: Callable[[], float]  # raises KeyError if the run left out something that it needs


def ratio_targets(
    results: Results,
    label: str,
    queries: list[str],
    systems: tuple[str, str],
    mean: tuple[str, float] | None = None,
    each: tuple[str, float] | None = None,
) -> list[Target]:
    """Targets for one system's time over another's: the geometric mean, and the worst query."""

    def ratios() -> list[float]:
        return [results.times[q][systems[0]] / results.times[q][systems[1]] for q in queries]

    what = f"{label}: {systems[0]} / {systems[1]}"
    targets = []
    if mean:
        targets.append(Target(f"{what}, mean", *mean, lambda: geometric_mean(ratios())))
    if each:
        worst = min if each[0].startswith(">") else max
        suffix = ", worst" if len(queries) > 1 else ""
        targets.append(Target(what + suffix, *each, lambda: worst(ratios())))
    return targets


def query_target(results: Results, query: str, systems: tuple[str, str], least: float) -> Target:
    return ratio_targets(results, query, [query], systems, each=(">=", least))[0]


def size_target(results: Results, name: str, most: float = 1) -> Target:
    sizes = results.sizes
    return Target(f"size: {name} / parquet", "<=", most, lambda: sizes[name] / sizes["parquet"])


def write_targets(results: Results, name: str, most: float = 1.5) -> list[Target]:
    writes = results.writes
    return [
        Target(
            f"writing: {name} / COPY TO",
            "<=",
            most,
            lambda: writes[name].seconds / writes[name].copy_seconds,
        ),
        Target(f"writing: {name}, MB of memory", "<=", 256, lambda: writes[name].peak_bytes / MB),
    ]


def stored_targets(r: Results) -> list[Target]:
    """A stored table, beside a file table with the same maps."""
    targets = []
    for group in ("needle", "range", "scan", "rows"):
        queries = matching(r.dataset.queries, f"{group}/*")
        targets += ratio_targets(r, group, queries, ("zoned", "stored"), (">=", 0.8), (">=", 0.5))
    size = Target("size: stored / zoned", "<=", 1.05, lambda: r.sizes["stored"] / r.sizes["zoned"])
    return [*targets, size, *write_targets(r, "stored", 1.25)]


def change_targets(c: Changes) -> list[Target]:
    def worst(comparisons: dict[str, Comparison]) -> float:
        return max(comparison.ratio for comparison in comparisons.values())

    return [
        Target("deleting one user: heap / stored", ">=", 20, lambda: 1 / c.erase.ratio),
        Target("single-row INSERT: stored / heap", "<=", 5, lambda: c.insert.ratio),
        Target("lookups: after those / none, worst", "<=", 2, lambda: worst(c.lookups)),
        Target("scans: 1% deleted / none, worst", "<=", 1.5, lambda: worst(c.scans)),
        Target("compaction / first write", "<=", 1, lambda: c.compaction.ratio),
        Target("compaction, MB of memory", "<=", 256, lambda: c.compaction_bytes / MB),
    ]


def events_targets(r: Results) -> list[Target]:
    needles, ranges, scans = (
        matching(r.dataset.queries, f"{group}/*") for group in ("needle", "range", "scan")
    )
    needles.remove("needle/substring")
    row_ranges = ["range/minute", "range/latest"]
    duck, auto = ("duckdb", "zoned"), ("zoned_auto", "zoned")
    b_tree = ("indexed", "zoned_auto")
    return [
        *ratio_targets(r, "needles but substring", needles, b_tree, (">=", 0.55), (">=", 0.33)),
        Target("size: zoned_auto, MB", "<=", 240, lambda: r.sizes["zoned_auto"] / MB),
        query_target(r, "needle/substring", ("duckdb", "zoned_text"), 20),
        *ratio_targets(r, "range/minute and latest", row_ranges, duck, (">=", 2), (">", 1)),
        *ratio_targets(r, "ranges", ranges, duck, (">=", 2), (">=", 1)),
        *ratio_targets(r, "scans", scans, duck, (">=", 3.5), (">=", 1 / 1.5)),
        query_target(r, "rows/expression", ("heap", "zoned"), 1.25),
        *ratio_targets(r, "other needles, ranges", needles + ranges, auto, ("<=", 1.5), ("<=", 3)),
        size_target(r, "zoned"),
        size_target(r, "zoned_text"),
        Target(
            "size: % of zoned_auto that is maps",
            "<=",
            10,
            lambda: 100 * r.writes["zoned_auto"].map_bytes / r.sizes["zoned_auto"],
        ),
        *write_targets(r, "zoned"),
        *write_targets(r, "zoned_auto"),
        *stored_targets(r),
        *(change_targets(r.changes) if r.changes else []),
        Target(
            "needle/absent: % of the Bloom map read", "<", 2, lambda: 100 * r.figures["bloom_share"]
        ),
    ]


def dashboards_targets(r: Results) -> list[Target]:
    queries, systems = list(r.dataset.queries), ("duckdb", "zoned_auto")
    return ratio_targets(r, "dashboards", queries, systems, (">=", 1.25), (">=", 0.4))


def default_dashboards_targets(r: Results) -> list[Target]:
    queries, systems = list(r.dataset.queries), ("heap", "zoned_auto")
    return ratio_targets(r, "dashboards by default", queries, systems, each=(">=", 1))


def documents_targets(r: Results) -> list[Target]:
    aggregates, duck = ["json/by_kind", "json/filter_sum", "json/daily"], ("duckdb", "zoned")
    return [
        *ratio_targets(r, "json aggregates", aggregates, duck, (">=", 10)),
        query_target(r, "json/needle", duck, 100),
        size_target(r, "zoned", 0.7),
        *write_targets(r, "zoned"),
    ]


def flights_targets(r: Results) -> list[Target]:
    return [
        query_target(r, "filter/late_serial", ("heap", "zoned"), 5),
        Target(
            "filter/airport_week: % of rows pruned",
            ">",
            95,
            lambda: 100 * r.figures["pruned_share"],
        ),
        Target("flights: rows unlike the heap's", "<=", 0, lambda: r.figures["differing_rows"]),
    ]


def targets_of(results: Results) -> list[Target]:
    by_table = {
        "events": events_targets,
        "dashboards": dashboards_targets,
        "dashboards by default": default_dashboards_targets,
        "documents": documents_targets,
        "flights": flights_targets,
    }
    return by_table[results.dataset.kind or results.dataset.table](results)


def verdicts(targets: list[Target]) -> str:
    rows = []
    for what, relation, bound, measure in targets:
        with suppress(KeyError):
            measured = measure()
            verdict = "met" if RELATIONS[relation](measured, bound) else "**missed**"
            rows.append([what, f"{relation} {bound:.3g}", number(measured), verdict])
    parts = ["### Targets"]
    if rows:
        parts.append(table(["", "target", "measured", "verdict"], rows))
    if len(rows) < len(targets):
        parts.append(f"This run did not measure {len(targets) - len(rows)} of the targets.")
    return "\n\n".join(parts)

"""Runs a data set's queries on each system in turn."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

import zoned
from changes import Changes, measure_changes
from database import progress
from heap import Postgres, open_heap
from system import System, median_ms, medians_in_turn, same_answer
from workload import Dataset

CORES = 2
SHORT_MS = 5.0  # what is quicker is timed again, with the systems taking turns


@dataclass
class Results:
    """One data set's measurements.  What was not selected is absent."""

    dataset: Dataset
    times: dict[str, dict[str, float]] = field(default_factory=dict)  # ms by query and system
    wrong: list[tuple[str, str]] = field(default_factory=list)  # query and system; not timed
    floors: dict[str, float] = field(default_factory=dict)  # ms of SELECT 1
    sizes: dict[str, int] = field(default_factory=dict)
    writes: dict[str, zoned.Written] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    changes: Changes | None = None


def open_systems(
    results: Results, names: list[str], directory: Path, rewrite: str
) -> dict[str, System]:
    dataset = results.dataset
    systems: dict[str, System] = {}
    for name in names:
        if name == "stored":
            systems[name], results.writes[name] = zoned.open_stored(dataset, directory)
        elif name in dataset.maps:
            systems[name], results.writes[name] = zoned.open_zoned(
                dataset, name, directory, rewrite
            )
        elif name not in ("duckdb", "parquet"):
            systems[name] = open_heap(dataset, name)
        elif find_spec("duckdb"):
            from duck import Duck

            systems[name] = Duck(dataset, name, directory)
        else:
            progress(
                f"skipping {name}: this Python has no duckdb, and conda-forge's is not at hand"
            )
    return systems


def pruning_figures(dataset: Dataset, queries: dict[str, str], directory: Path) -> dict[str, float]:
    figures = {}
    if "needle/absent" in queries:
        figures["bloom_share"] = zoned.bloom_share(dataset, queries["needle/absent"], directory)
    if "filter/airport_week" in queries:
        figures["pruned_share"] = zoned.pruned_share(dataset, queries["filter/airport_week"])
        figures["differing_rows"] = zoned.differing_rows(dataset)
    return figures


def compare(
    dataset: Dataset, names: list[str], selected: list[str], directory: Path, rewrite: str
) -> Results:
    results = Results(dataset)
    heap = open_heap(dataset, "heap")
    systems = open_systems(results, names, directory, rewrite)
    fitted = dataset.fit(heap.connection, dataset.queries)
    queries = {query: fitted[query] for query in selected}

    for system in (heap, *systems.values()):
        if isinstance(system, Postgres):
            system.configure(dataset.settings)

    for name, system in systems.items():
        results.sizes[name] = system.size
        results.floors[name] = median_ms(system.run, "SELECT 1")

    for query, sql in queries.items():
        expected = heap.answer(sql)
        times = results.times[query] = {}
        for name, system in systems.items():
            system.use_cores(1 if query.endswith("_serial") else CORES)
            if name == "heap" or same_answer(sql, system.answer(sql), expected):
                times[name] = median_ms(system.run, sql)
            else:
                results.wrong.append((query, name))
                progress(f"{query}: the answer of {name} differs from the heap's")
        quick = {name: systems[name].run for name, ms in times.items() if ms < SHORT_MS}
        times.update(medians_in_turn(quick, sql))
        summary = ", ".join(f"{name} {ms:.3f}" for name, ms in times.items())
        progress(f"{query} ({len(expected)} rows), ms: {summary}")

    if "zoned" in systems:
        results.figures = pruning_figures(dataset, queries, directory)
    if "stored" in systems:
        results.changes = measure_changes(dataset, fitted, results.writes["stored"].seconds)
    return results

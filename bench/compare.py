"""Runs a data set's queries on each system in turn."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

import zoned
from changes import Changes, measure_changes
from database import progress
from heap import Postgres, open_heap
from system import System, Timer, median_ms, medians_in_turn, same_answer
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


def compare(
    dataset: Dataset, names: list[str], selected: list[str], directory: Path, rewrite: str
) -> Results:
    results = Results(dataset)
    heap = open_heap(dataset, "heap")
    systems = open_systems(results, names, directory, rewrite)
    texts = dataset.texts(heap.connection)

    for system in (heap, *systems.values()):
        if isinstance(system, Postgres):
            system.configure(dataset.settings)

    for name, system in systems.items():
        results.sizes[name] = system.size
        results.floors[name] = median_ms(system.run, "SELECT 1")

    for query in selected:
        sql = texts[query][-1]
        timers = {name: Timer(system.run, texts[query]) for name, system in systems.items()}
        expected = heap.answer(sql)
        times = results.times[query] = {}
        for name, system in systems.items():
            system.use_cores(1 if query.endswith("_serial") else CORES)
            if name == "heap" or same_answer(sql, system.answer(sql), expected):
                times[name] = timers[name].median_ms()
            else:
                results.wrong.append((query, name))
                progress(f"{query}: the answer of {name} differs from the heap's")
        quick = {name: timers[name] for name, ms in times.items() if ms < SHORT_MS}
        times.update(medians_in_turn(quick))
        summary = ", ".join(f"{name} {ms:.3f}" for name, ms in times.items())
        progress(f"{query} ({len(expected)} rows), ms: {summary}")

    if dataset.table == "flights" and "zoned" in systems and zoned.differing_rows(dataset):
        results.wrong.append(("all rows", "zoned"))
    if "stored" in systems:
        results.changes = measure_changes(dataset, texts, results.writes["stored"].seconds)
    return results

"""How writing and reading grow with the row count, on files written straight from the generator."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import zoned
from database import MB, connect, create_database, progress, usage_of, value
from report import number, table
from system import median_ms
from workload import create_generator, events, fit_times

DATABASE = "growth"


class Step(NamedTuple):
    rows: int
    size_mb: float
    write_seconds: float
    writer_mb: float
    reader_mb: float
    minute_ms: float


def measure(rows: int, seed: int, directory: Path) -> Step:
    dataset = replace(events(rows, seed), name=DATABASE)
    file = directory / f"growth_{rows}.zoned"
    written = zoned.write(DATABASE, f"make_events({rows}, {seed})", file, dataset.maps["zoned"])
    system = zoned.open_file(dataset, f"rows_{rows}", file)
    minute = fit_times(dataset.queries["range/minute"], rows)
    minute_ms = median_ms(system.run, minute)

    system.use_cores(1)  # so that one backend's memory is the whole of it
    with usage_of(system.connection) as reader:
        for query in ("needle/absent", "range/latest", "scan/by_service", "rows/expression"):
            system.run(dataset.queries[query])
    file.unlink()

    memory = written.peak_bytes / MB, reader.peak_bytes / MB
    step = Step(rows, system.size / MB, written.seconds, *memory, minute_ms)
    progress(str(step))
    return step


def growth(sizes: list[int], seed: int, directory: Path) -> str:
    create_database(DATABASE)
    with connect(DATABASE) as connection, connection.transaction():
        if value(connection, "SELECT to_regproc('make_events') IS NULL"):
            create_generator(connection)

    steps = [measure(rows, seed, directory) for rows in sizes]
    header = ["rows", "size, MB", "writing, s", "writer, MB", "reader, MB", "range/minute, ms"]
    return "\n\n".join(
        [
            "### Growth",
            table(header, [list(map(number, step)) for step in steps]),
            "Writing includes generating the rows. Memory is the backend's peak private memory.",
        ]
    )

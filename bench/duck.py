"""DuckDB in this process, on its own storage or on a Parquet file."""

import sys
from pathlib import Path

import duckdb

from database import Row, connect, progress
from workload import Dataset

PARQUET_OPTIONS = (
    "FORMAT parquet, COMPRESSION zstd,"
    " DICTIONARY_SIZE_LIMIT 100000, BLOOM_FILTER_FALSE_POSITIVE_RATIO 0.001"
)


def load(dataset: Dataset, storage: Path, parquet: Path) -> None:
    """Copy the heap's rows into both files.  The storage file appears last, and whole."""
    progress(f"{dataset.name}: loading duckdb and parquet")
    csv = storage.with_suffix(".csv")
    partial = storage.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    with connect(dataset.name, "heap") as heap, duckdb.connect(partial) as duck:
        for table, columns in {dataset.table: dataset.columns, **dataset.side_tables}.items():
            heap.execute(f"COPY {table} TO %s (FORMAT csv, HEADER)", [str(csv)])
            duck.execute(f"CREATE TABLE {table} ({columns.replace('jsonb', 'json')})")
            duck.execute(f"COPY {table} FROM '{csv}' (FORMAT csv, HEADER)")
        duck.execute(f"COPY {dataset.table} TO '{parquet}' ({PARQUET_OPTIONS})")
    csv.unlink()
    partial.rename(storage)


class Duck:
    def __init__(self, dataset: Dataset, name: str, directory: Path) -> None:
        storage = directory / f"{dataset.name}.duckdb"
        parquet = storage.with_suffix(".parquet")
        if not storage.exists():
            load(dataset, storage, parquet)
        self.size = (parquet if name == "parquet" else storage).stat().st_size
        self.connection = duckdb.connect(storage, read_only=True)
        self.connection.execute("SET TimeZone = 'UTC'")
        if name == "parquet":
            self.connection.execute(f"CREATE TEMP VIEW {dataset.table} AS FROM '{parquet}'")

    def use_cores(self, cores: int) -> None:
        self.connection.execute(f"SET threads = {cores}")

    def answer(self, sql: str) -> list[Row]:
        table = self.connection.execute(sql).to_arrow_table()
        return list(zip(*(column.to_pylist() for column in table.columns), strict=True))

    def run(self, sql: str) -> object:
        return self.connection.execute(sql).to_arrow_table()


class DuckOnBucket(Duck):
    """DuckDB with httpfs and without its cache, on a Parquet file at a URL."""

    def __init__(self, dataset: Dataset, directory: Path, url: str, secret: str) -> None:
        # conda-forge builds the extension itself, so it lacks the signature of DuckDB's makers.
        self.connection = duckdb.connect(
            config={
                "extension_directory": f"{sys.prefix}/duckdb/extensions",
                "allow_unsigned_extensions": True,
                "autoinstall_known_extensions": False,
                "enable_external_file_cache": False,
            }
        )
        self.size = 0
        self.connection.execute(f"LOAD httpfs; SET TimeZone = 'UTC'; CREATE SECRET ({secret})")
        self.connection.execute(f"CREATE VIEW {dataset.table} AS FROM '{url}'")
        self.connection.execute(f"ATTACH '{directory / dataset.name}.duckdb' AS own (READ_ONLY)")
        for table in dataset.side_tables:
            self.connection.execute(f"CREATE TABLE {table} AS FROM own.{table}")
        self.connection.execute("DETACH own")

"""Systems inside PostgreSQL, and the heap tables among them."""

from psycopg.pq import ExecStatus

from database import Row, connect, create_database, progress, value
from workload import SQL, Dataset


class Postgres:
    """A backend that sees one system's schema."""

    def __init__(self, database: str, schema: str, size: int) -> None:
        self.connection = connect(database, schema)
        self.size = size

    def use_cores(self, cores: int) -> None:
        self.connection.execute(f"SET max_parallel_workers_per_gather = {cores - 1}")

    def configure(self, settings: dict[str, str]) -> None:
        for name, setting in settings.items():
            self.connection.execute("SELECT set_config(%s, %s, false)", [name, setting])

    def answer(self, sql: str) -> list[Row]:
        return self.connection.execute(sql).fetchall()

    def run(self, sql: str) -> None:
        # Straight to libpq: a cursor would cost as much as a lookup.
        result = self.connection.pgconn.exec_(sql.encode())
        if result.status != ExecStatus.TUPLES_OK:
            raise RuntimeError(result.error_message.decode())


def open_heap(dataset: Dataset, name: str) -> Postgres:
    """Open "heap", or a copy of it with the indexes of sql/NAME.sql; load it the first time."""
    create_database(dataset.name)
    with connect(dataset.name, name) as connection:
        if value(connection, "SELECT to_regnamespace(%s) IS NULL", name):
            progress(f"{dataset.name}: loading {name}")
            with connection.transaction():
                connection.execute(f"CREATE SCHEMA {name}")
                if name == "heap":
                    dataset.load(connection)
                else:
                    connection.execute(
                        f"CREATE TABLE {dataset.table} AS TABLE heap.{dataset.table}"
                    )
                    connection.execute((SQL / f"{name}.sql").read_text())
            connection.execute(f"VACUUM (FREEZE, ANALYZE) {dataset.table}")
            connection.execute("CHECKPOINT")
        size = value(connection, "SELECT pg_total_relation_size(%s)", dataset.table)
    return Postgres(dataset.name, name, size)

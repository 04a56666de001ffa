"""What must hold of the schema "zoned" at the end of every history."""

import psycopg

Connection = psycopg.Connection[tuple[object, ...]]

TABLES = """
    SELECT unnest(ARRAY[oid, reltoastrelid]) FROM pg_class
    WHERE relnamespace = 'zoned'::regnamespace AND relkind = 'r'"""

# verify_heapam() refuses other access methods, so the catalog calls ours a heap for a moment.
CHECKS = [
    "SELECT problem FROM zoned_tables, zoned_check(zoned_table)",
    f"""SELECT FROM pg_index JOIN pg_class ON oid = indexrelid
        WHERE indrelid IN ({TABLES}) AND indisvalid
        AND CASE relam WHEN 403 THEN bt_index_parent_check(oid, true) IS NULL END""",
    "UPDATE pg_class SET relam = 2 WHERE relnamespace = 'zoned'::regnamespace AND relkind = 'r'",
    f"""SELECT t::regclass, v.* FROM ({TABLES}) tables(t),
        verify_heapam(nullif(t, 0), check_toast => true) v WHERE t <> 0""",
]


class DifferenceError(Exception):
    pass


def check_soundness(connection: Connection) -> None:
    with connection.transaction(force_rollback=True):
        connection.execute("CREATE EXTENSION amcheck SCHEMA public")
        for check in CHECKS:
            cursor = connection.execute(check.encode())
            if cursor.description is not None and (problems := cursor.fetchall()):
                raise DifferenceError(f"{check}\n{problems[:5]}")

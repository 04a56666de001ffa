"""Runs the application in shop/ on two databases, and prints TAP.

Only one of them has the extension, and archives all its rows after each step.  They must then have
the same rows, and look the same to Django and to Alembic.
"""

import io
import sys
from importlib import import_module

import django
import psycopg2
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from django.conf import settings
from django.core.management import call_command
from django.db import connections
from django.db.migrations.loader import MigrationLoader

DATABASES = ("heap", "zoned")

failures = 0


def check(name, heap, zoned):
    global failures
    failures += heap != zoned
    print(f"{'ok' if heap == zoned else 'not ok'} - {name}")
    if heap != zoned:
        print(f"#   heap: {str(heap)[:500]}\n#   zoned: {str(zoned)[:500]}")


def query(database, sql):
    with connections[database].cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall() if cursor.description else None


def set_up():
    admin = psycopg2.connect("")
    admin.autocommit = True
    for name in DATABASES:
        admin.cursor().execute(f"CREATE DATABASE {name}")
    engine = "django.db.backends.postgresql"
    settings.configure(
        DATABASES={name: {"ENGINE": engine, "NAME": name} for name in DATABASES} | {"default": {}},
        INSTALLED_APPS=["shop"],
        DEFAULT_AUTO_FIELD="django.db.models.AutoField",
        USE_TZ=True,
    )
    django.setup()
    query("zoned", "CREATE EXTENSION zoned_fdw")


def tables(database):
    return connections[database].introspection.table_names()


def rows(database):
    """Django's own table says when each migration ran."""
    names = [name for name in tables(database) if name != "django_migrations"]
    return {name: query(database, f"SELECT * FROM {name} ORDER BY id") for name in names}


def models_as_django_sees_them(database):
    text = io.StringIO()
    call_command("inspectdb", database=database, stdout=text)
    return text.getvalue()


def changes_that_alembic_wants():
    heap, zoned = (sqlalchemy.create_engine(f"postgresql:///{name}") for name in DATABASES)
    models = sqlalchemy.MetaData()
    models.reflect(heap)
    options = {"compare_type": True, "compare_server_default": True}
    with zoned.connect() as connection:
        return compare_metadata(MigrationContext.configure(connection, opts=options), models)


def archive_and_compare(step):
    check(f"{step}: rows", *map(rows, DATABASES))
    for name in tables("zoned"):
        query("zoned", f"SELECT zoned_archive('{name}')")
    counts = query("zoned", "SELECT count(*), sum(hot_rows) FROM zoned_tables")
    check(f"{step}: all are archived", [(len(tables("heap")), 0)], counts)
    check(f"{step}: rows, once archived", *map(rows, DATABASES))


def migrate(target, step):
    for database in DATABASES:
        call_command("migrate", "shop", target, database=database, verbosity=0)
    archive_and_compare(step)
    check(f"{step}: inspectdb", *map(models_as_django_sees_them, DATABASES))
    check(f"{step}: Alembic", [], changes_that_alembic_wants())


def main():
    set_up()
    names = sorted(name for _, name in MigrationLoader(None).disk_migrations)
    for name in names:
        migrate(name, name)
    for work in import_module("shop.work").ALL:
        check(work.__name__, *map(work, DATABASES))
        archive_and_compare(work.__name__)

    query("zoned", "ALTER TABLE shop_tag ADD stray int")
    check("Alembic would notice a change", 1, len(changes_that_alembic_wants()))
    query("zoned", "ALTER TABLE shop_tag DROP stray")

    for name in [*reversed(names[:-1]), "zero"]:
        migrate(name, f"back to {name}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

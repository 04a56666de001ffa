# shellcheck shell=bash disable=SC2154
# A Django application and its migrations, on archived tables and on heaps.

need_suite_django() { need_packages python3-django python3-alembic python3-psycopg2; }

suite_django() {
	start_suite_cluster
	/usr/bin/python3 -B "$root/test/django/compare.py"
}

# shellcheck shell=bash
# PostgreSQL's own isolation specs, with the rows archived.  SPECS is a regular expression for names.

# The specs come with the source of the asserting server, whichever server runs them.
need_suite_specs() {
	need_packages python3-psycopg
	specs_source=$(dirname "$(asserting_pg_config)")/../source/src/test/isolation
}

suite_specs() {
	run_python specs --source "$specs_source" --only "${SPECS:-}" \
		--tester "$(dirname "$("$PG_CONFIG" --pgxs)")/../test/isolation/isolationtester"
}

# shellcheck shell=bash disable=SC2154
# PostgreSQL's own regression scripts, on tables that are archived after each statement.
# POSTGRES_TESTS="a b" runs only those, which must include the ones that make their tables.

postgres_source() { echo "$(dirname "$("$PG_CONFIG" --bindir)")/source"; }

need_suite_postgres() {
	need_packages python3
	[[ -n ${CHECKS:-} && -d $(postgres_source) ]] ||
		die 'the suite "postgres" needs CHECKS=1 and the server with assertions, which has its source'
}

# The scripts load regress.so and two modules of contrib from one directory.
build_regress_library() {
	unprivileged mkdir "$PGHOST/lib"
	unprivileged cp "$(unprivileged pg_config --pkglibdir)"/{autoinc,refint}.so "$PGHOST/lib"
	unprivileged gcc -shared -fPIC -D_GNU_SOURCE -I"$(unprivileged pg_config --includedir-server)" \
		-o "$PGHOST/lib/regress.so" "$1/regress.c"
}

# What pg_regress would set, and our part.  The extension's own tables must be heaps.
create_regress_database() {
	run_psql -Xq -v ON_ERROR_STOP=1 <<-'EOF'
		CREATE DATABASE regression;
		ALTER DATABASE regression SET lc_messages = 'C';
		ALTER DATABASE regression SET lc_monetary = 'C';
		ALTER DATABASE regression SET lc_numeric = 'C';
		ALTER DATABASE regression SET lc_time = 'C';
		ALTER DATABASE regression SET statement_timeout = '1min';
		\c regression
		CREATE SCHEMA zoned_fdw;
		CREATE EXTENSION zoned_fdw SCHEMA zoned_fdw;
		ALTER DATABASE regression SET default_table_access_method = zoned;
		ALTER DATABASE regression SET zoned_test.archive_each_statement = on;
	EOF
}

# Without this, the scripts would pass as well if nothing were ever archived.
report_archived_rows() {
	run_psql -XAt -d regression <<-'EOF'
		SELECT CASE WHEN sum(rows) > 50 * sum(hot_rows) THEN 'ok' ELSE 'not ok' END,
			'- the tables that are left have their rows in files'
		FROM zoned_fdw.zoned_tables \g (fieldsep=' ')
	EOF
}

suite_postgres() {
	local scripts tests
	scripts=$(postgres_source)/src/test/regress
	read -ra tests <<<"${POSTGRES_TESTS:---schedule=$scripts/parallel_schedule}"
	build_regress_library "$scripts"
	start_suite_cluster -o '-c session_preload_libraries=zoned_fdw -c max_prepared_transactions=2'
	create_regress_database

	# It fails on every plan that differs, so we judge its results ourselves.
	unprivileged "$work/pg$(dirname "$("$PG_CONFIG" --pgxs)")/../test/regress/pg_regress" \
		--use-existing --dbname=regression --bindir="$bindir" --inputdir="$scripts" \
		--outputdir="$PGHOST" --dlpath="$PGHOST/lib" --max-connections="$jobs" "${tests[@]}" \
		&>"$output/postgres/pg_regress.log" || true

	# After a crash, every script that is left differs in every line.
	if grep -a -A1 'terminated by signal' "$PGHOST/server.log"; then
		echo 'not ok - the server has crashed'
		return 1
	fi
	report_archived_rows
	PYTHONPATH=$root/test /usr/bin/python3 -B -m postgres "$scripts" "$PGHOST/results"
}

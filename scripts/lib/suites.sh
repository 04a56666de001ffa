# shellcheck shell=bash
# The suites of tests.  Each runs in a subshell, prints TAP, and has the directory $PGHOST to itself.

# The slowest come first, so that the others can fill the gaps.
# "postgres" is not among them, since it runs only on the server with assertions.
all_suites="tap regress queries histories specs writes cases isolation django unit fuzz layers"

# A suite with much of its own has a file, which defines suite_NAME and need_suite_NAME.
for file in "$root"/test/*/suite.sh; do
	# shellcheck source=/dev/null
	[[ ! -e $file ]] || source "$file"
done

need_suite() {
	case $1 in
	regress | isolation) need_packages ${VALGRIND:+valgrind} ;;
	tap) need_tap_packages && find_minio ;;
	queries | histories | writes | cases) need_packages python3-psycopg ;;
	layers) need_packages perl libipc-run-perl ;;
	unit | fuzz) need_packages clang libclang-rt-dev ;;
	*)
		[[ -e $root/test/$1/suite.sh ]] || die "unknown suite $1; there are: $all_suites"
		"need_suite_$1"
		;;
	esac
}

# Only the distribution has the extensions that the manual's recipes use.
need_tap_packages() {
	need_packages perl libipc-run-perl python3 curl openssl
	need_postgres /usr/bin/pg_config
	[[ $major != "$(major_of /usr/bin/pg_config)" ]] ||
		need_packages "postgresql-$major-partman" "postgresql-$major-cron" "postgresql-$major-repack"
}

# The tests of object storage run against MinIO.  Under CI they must not be skipped.
find_minio() {
	[[ -z ${ZONED_MINIO:-} ]] || return 0
	if [[ -n ${CI:-} || -e $cache/conda/minio/.complete ]] || command -v micromamba >/dev/null; then
		need_minio
		export ZONED_MINIO=$cache/conda/minio/bin/minio
	else
		skipped="; SKIPPED the tests of object storage, for lack of micromamba or ZONED_MINIO"
	fi
}

# Arguments go to pg_ctl.  The server stops when the suite's subshell ends.
start_suite_cluster() {
	trap stop_cluster EXIT
	create_cluster
	start_cluster -o '-c fsync=off' "$@"
}

# Arguments go to make.  Autovacuum would change sizes and statistics at times of its own choosing.
run_installcheck() {
	local status=0
	start_suite_cluster -o '-c autovacuum=off' ${VALGRIND:+-p "$work/src/scripts/valgrind-postgres" -t 600}
	make_copy installcheck REGRESS_OUTPUT="$PGHOST" "$@" || status=$?
	stop_cluster
	[[ -z ${VALGRIND:-} ]] || report_valgrind
	return $status
}

report_valgrind() {
	if cat "$work"/valgrind.*.log | sed 's/^/# /' | grep .; then
		echo 'not ok - Valgrind found errors'
	else
		echo 'ok - Valgrind found no errors'
	fi
}

suite_regress() { run_installcheck ISOLATION= ${REGRESS:+"REGRESS=00_setup ${REGRESS#00_setup}"}; }

suite_isolation() { run_installcheck REGRESS= ${ISOLATION:+"ISOLATION=$ISOLATION"}; }

# build_release VERSION COMMIT: the library of a release, for the tests of upgrades.  An archive of
# the sources has no history to take it from.
build_release() {
	[[ ! -e $work/released/$1/zoned_fdw.so ]] && git -C "$root" cat-file -e "$2" 2>/dev/null || return 0
	unprivileged mkdir -p "released/$1"
	git -C "$root" archive "$2" | unprivileged tar -x -C "released/$1"
	unprivileged make -s -j"$(nproc)" -C "released/$1" PG_CONFIG="$bindir/pg_config" COPT=-O0 zoned_fdw.so
}

# conda-forge configures PostgreSQL without TAP and ships no test modules.  The distribution's
# modules drive any major; those of 15 want TESTDIR.  These tests mostly wait, so several run at once.
suite_tap() {
	local dump=$PGHOST/tap status=0
	if [[ ${PROVE_TESTS:-upgrade} == *upgrade* ]]; then
		build_release 1.0 293ecd7
		build_release 1.1 d699219
	fi
	ZONED_RELEASES=$work/released PERL5LIB=$(dirname "$(/usr/bin/pg_config --pgxs)")/../test/perl TESTDIR=$work/src \
		PERL_TEST_HARNESS_DUMP_TAP=$dump make_copy tapcheck enable_tap_tests=yes PROVE=prove \
		PROVE_FLAGS="--timer -j$jobs" ${PROVE_TESTS:+"PROVE_TESTS=$PROVE_TESTS"} || status=$?
	grep -rahE '^(not )?ok ' "$dump"
	return $status
}

# run_python PACKAGE ARGUMENT...  It runs as the caller, who can write to the output directory.
run_python() {
	start_suite_cluster
	PYTHONPATH=$root/test /usr/bin/python3 -B -m "$@"
}

suite_queries() {
	unprivileged mkdir "$PGHOST/files"
	run_python queries --directory "$PGHOST/files" --output "$output/queries" --seed "$seed" \
		${QUERY_COUNT:+--count "$QUERY_COUNT"} ${QUERY_NUMBER:+--only "$QUERY_NUMBER"} \
		${QUERY_CLIENTS:+--clients "$QUERY_CLIENTS"}
}

suite_histories() {
	run_python histories --directory "$PGHOST/files" --output "$output/histories" --seed "$seed" \
		--programs "$("$PG_CONFIG" --bindir)" ${HISTORY_COUNT:+--count "$HISTORY_COUNT"} \
		${HISTORY_KIND:+--kind "$HISTORY_KIND"}
}

suite_writes() {
	run_python writes --directory "$PGHOST" --output "$output/writes" --seed "$seed" \
		${WRITE_COUNT:+--count "$WRITE_COUNT"}
}

suite_cases() { run_python cases --only "${CASES:-}" "$root"/test/cases/*.sql; }

suite_layers() { unprivileged env -C src perl test/layers.pl; }

suite_unit() { unprivileged make -s -C src/test/unit check; }

suite_fuzz() { unprivileged make -s -C src/test/fuzz replay; }

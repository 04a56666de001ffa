# shellcheck shell=bash
# Adds up several runs of scripts/test.

all_passed=0
all_failed=0

# The distribution's pg_config if it is of that major, and otherwise conda-forge's.
pg_config_of() {
	need_postgres /usr/bin/pg_config
	if [[ $(major_of /usr/bin/pg_config) == "$1" ]]; then
		echo /usr/bin/pg_config
	else
		need_conda "pg$1" "postgresql=$1"
		echo "$cache/conda/pg$1/bin/pg_config"
	fi
}

add_test_run() {
	local last
	last=$("$root/scripts/test" | tee >(cat >&2) | tail -n 1) || true
	if [[ $last =~ ^([0-9]+)\ passed,\ ([0-9]+)\ failed$ ]]; then
		all_passed=$((all_passed + BASH_REMATCH[1]))
		all_failed=$((all_failed + BASH_REMATCH[2]))
	else
		say "the tests did not run with $PG_CONFIG"
		all_failed=$((all_failed + 1))
	fi
}

report_test_runs() {
	say "all servers"
	echo "$all_passed passed, $all_failed failed"
	((all_failed == 0))
}

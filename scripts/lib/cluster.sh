# shellcheck shell=bash
# The workspace's cluster, which listens only on a Unix socket in the workspace.

create_cluster() {
	unprivileged rm -rf data server.log
	unprivileged initdb -D data -U postgres -A trust -E UTF8 --locale=C.UTF-8 --no-sync >/dev/null
	cat >>"$work/data/postgresql.conf" <<-EOF
		listen_addresses = ''
		unix_socket_directories = '$work'
		timezone = 'UTC'
	EOF
}

# Arguments go to pg_ctl.  The server must not inherit the workspace's lock.  With checks, glibc
# clobbers the blocks that memory contexts give back.
start_cluster() {
	unprivileged ${CHECKS:+MALLOC_PERTURB_=127} pg_ctl start -s -D data -l server.log "$@" 9<&- ||
		die "the server did not start: $(tail "$work/server.log")"
}

stop_cluster() {
	if unprivileged pg_ctl status -D data &>/dev/null; then
		unprivileged pg_ctl stop -s -D data -m fast -t 600
	fi
}

# As the caller, so that \i and \copy reach the caller's files.
run_psql() { "$("$PG_CONFIG" --bindir)/psql" "$@"; }

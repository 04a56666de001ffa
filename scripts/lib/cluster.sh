# shellcheck shell=bash
# A cluster in the workspace, which listens only on a Unix socket there.  Its data, log and socket
# are in the directory that PGHOST names, so that a workspace can have several clusters.

create_cluster() {
	unprivileged rm -rf "$PGHOST"/{data,server.log}
	unprivileged initdb -D "$PGHOST/data" -U postgres -A trust -E UTF8 --locale=C.UTF-8 --no-sync >/dev/null
	cat >>"$PGHOST/data/postgresql.conf" <<-EOF
		listen_addresses = ''
		unix_socket_directories = '$PGHOST'
		timezone = 'UTC'
	EOF
}

# Arguments go to pg_ctl.  The server must not inherit the workspace's lock.  With checks, glibc
# clobbers the blocks that memory contexts give back.
start_cluster() {
	unprivileged ${CHECKS:+MALLOC_PERTURB_=127} pg_ctl start -s -D "$PGHOST/data" -l "$PGHOST/server.log" "$@" 9<&- ||
		die "the server did not start: $(tail "$PGHOST/server.log")"
}

stop_cluster() {
	if unprivileged pg_ctl status -D "$PGHOST/data" &>/dev/null; then
		unprivileged pg_ctl stop -s -D "$PGHOST/data" -m fast -t 600
	fi
}

# As the caller, so that \i and \copy reach the caller's files.
run_psql() { "$("$PG_CONFIG" --bindir)/psql" "$@"; }

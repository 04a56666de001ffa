# shellcheck shell=bash
# A workspace is a directory, $work, with a copy of the sources (src/) and a relocated copy of the
# PostgreSQL installation (pg/), so that builds share no objects and install nothing system-wide.

# PostgreSQL refuses to run as root, so root's workspaces belong to nobody.
launcher=()
((UID != 0)) || launcher=(setpriv --reuid=nobody --regid=nogroup --clear-groups)

unprivileged() {
	"${launcher[@]}" env -C "$work" HOME="$work" TMPDIR=/tmp LOCPATH="$work/locale" \
		PATH="$bindir:/usr/local/bin:/usr/bin:/bin" "$@"
}

# copy_in SOURCE DESTINATION [OPTION...]
copy_in() {
	local owner=()
	((UID != 0)) || owner=(-og --chown=nobody:nogroup)
	rsync -rlp --chmod=u+w --mkpath "${owner[@]}" "${@:3}" "$1" "$2"
}

# The directory of this checkout's workspace of the given name.
named_workspace() {
	[[ $1 =~ ^[[:alnum:]_-]+$ ]] || die "a workspace's name has only letters, digits, - and _"
	echo "$cache/$1${CHECKS:+-checked}-$major-$(cksum <<<"$root $("$PG_CONFIG" --bindir)" | cut -d' ' -f1)"
}

# Points the variables, and libpq's clients, at the workspace in the given directory.
select_workspace() {
	work=$1
	bindir=$work/pg$("$PG_CONFIG" --bindir)
	export PGHOST=$work PGPORT=5432 PGUSER=postgres PGDATABASE=postgres
}

# PostgreSQL finds these directories relative to its programs.
copy_postgres() {
	local option path
	for option in --bindir --pkglibdir --sharedir --includedir-server; do
		path=$("$PG_CONFIG" "$option")
		unprivileged mkdir -p "pg$path"
		copy_in "$path/" "$work/pg$path" -t --exclude='zoned_*' --exclude=bitcode
	done
}

# conda-forge's builds have their prefix patched in, so only micromamba can move them.  Their PGXS
# expects a compiler of its own, with a newer warning and an older libc.
clone_conda_postgres() {
	local prefix copy=${bindir%/bin}
	prefix=$(dirname "$("$PG_CONFIG" --bindir)")
	[[ ! -e $copy/include/server/xlocale.h ]] || return 0
	MAMBA_REGISTER_ENVS=false micromamba create -q -y -p "$copy" --clone "$prefix" --always-copy
	((UID != 0)) || chown -R nobody:nogroup "$work/pg"
	unprivileged sed -i -e 's/^CC = .*/CC = gcc/' -e 's/-Wmissing-variable-declarations//' \
		"$copy/lib/pgxs/src/Makefile.global"
	unprivileged ln -s /usr/include/locale.h "$copy/include/server/xlocale.h"
}

# Selects a workspace, and gives it PostgreSQL and a libc locale for the collation tests.
open_workspace() {
	select_workspace "$1"
	mkdir -p "$work"
	chmod 700 "$work" # all that guards the socket
	((UID != 0)) || chown nobody:nogroup "$work"
	unprivileged mkdir -p locale

	if [[ $("$PG_CONFIG" --cc) == *conda* ]]; then clone_conda_postgres; else copy_postgres; fi
	[[ $(unprivileged pg_config --pkglibdir) -ef $work/pg$("$PG_CONFIG" --pkglibdir) ]] ||
		die "the installation of $PG_CONFIG cannot be relocated"
	[[ -d $work/locale/en_US.UTF-8 ]] ||
		unprivileged localedef -i en_US -f UTF-8 "$work/locale/en_US.UTF-8"
}

# Opens a workspace for this script alone.  On exit its server stops and, unless a directory was
# given, it is removed.
borrow_workspace() {
	if (($#)); then
		mkdir -p "$1"
		exec 9<"$1"
		flock -n 9 || die "$1 is in use"
		select_workspace "$1"
		trap stop_cluster EXIT
	else
		select_workspace "$(mktemp -d "$cache/run.XXXXXX")"
		trap 'stop_cluster; rm -rf "$work"' EXIT
	fi
	open_workspace "$work"
}

make_copy() { unprivileged make -s -C src PG_CONFIG="$bindir/pg_config" "$@"; }

# By content and without times, so that whatever changed is newer than its object.
copy_sources() {
	copy_in "$1/" "$work/src" --checksum --delete-after --exclude=.git --filter=':- .gitignore'
}

# Builds and installs the checkout, or the given source tree.
build_extension() {
	say "building for PostgreSQL $major"
	copy_sources "${1:-$root}"
	make_copy -j"$(nproc)"
	make_copy install
}

# shellcheck shell=bash
# Installs what is missing, from the distribution or from conda-forge.

as_root() {
	if ((UID == 0)); then "$@"; else sudo "$@"; fi
}

need_packages() {
	local package missing=()
	for package; do
		[[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0
	say "installing ${missing[*]}"
	as_root apt-get update -qq >&2
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

# Completes the installation behind a pg_config, where it is the distribution's.
need_postgres() {
	if ! "$1" --bindir &>/dev/null; then
		[[ $1 == pg_config || $1 == /usr/bin/pg_config ]] || die "cannot run $1"
		need_packages postgresql libpq-dev
	fi
	if [[ $("$1" --bindir) =~ ^/usr/lib/postgresql/([0-9]+)/bin$ ]]; then
		need_packages "postgresql-${BASH_REMATCH[1]}" "postgresql-server-dev-${BASH_REMATCH[1]}"
	fi
}

# Everything that a build needs.  Sets PG_CONFIG and major.
need_build_tools() {
	PG_CONFIG=${PG_CONFIG:-pg_config}
	need_packages gcc libc6-dev make rsync locales \
		libxxhash-dev libprotobuf-c-dev protobuf-c-compiler libzstd-dev libjson-c-dev \
		libcurl4-openssl-dev libexpat1-dev
	need_postgres "$PG_CONFIG"
	major=$(major_of "$PG_CONFIG")
	((major >= 15)) || die "PostgreSQL $major is too old; point PG_CONFIG at 15 or later"
}

major_of() { "$1" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'; }

# need_conda NAME SPEC...: makes the environment $cache/conda/NAME.
need_conda() {
	local prefix=$cache/conda/$1
	shift
	[[ $(cat "$prefix/.complete" 2>/dev/null) != "$*" ]] || return 0
	command -v micromamba >/dev/null || die "micromamba is needed to install $*"
	say "installing $* from conda-forge"
	rm -rf "$prefix"
	micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "$@" >&2
	echo "$*" >"$prefix/.complete"
}

# The benchmark's Python and its linters, in $cache/conda/python.
need_conda_python() {
	need_conda python python=3.12 python-duckdb=1.5.1 duckdb-extension-httpfs=1.5.1 \
		pyarrow psycopg ruff=0.16 mypy
}

# An object store for the tests and the benchmark, in $cache/conda/minio.
need_minio() { need_conda minio minio-server=2025.01.20.14.49.07; }

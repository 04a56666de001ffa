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

# Unpacks a source package of the distribution into the current directory.  Few machines list
# sources, so apt gets lists of its own, from wherever the binary package comes.
fetch_source_package() {
	local options=(-qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
		-o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/apt-cache" -o APT::Sandbox::User=root)
	mkdir -p lists/partial apt-cache
	as_root apt-get update -qq
	# shellcheck disable=SC2016 # apt fills these in
	apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
		'Created-By: Packages' "Origin: $(lsb_release -is)" | sort -u >sources.list
	apt-get "${options[@]}" update
	apt-get "${options[@]}" source "$1"
	rm -rf lists apt-cache
}

# The distribution's major with PostgreSQL's own assertions on, which no packager offers.  It is
# built once, and its source stays beside it.  Prints its pg_config.
asserting_pg_config() {
	local major prefix
	need_postgres /usr/bin/pg_config
	major=$(major_of /usr/bin/pg_config)
	prefix=$cache/asserting-$major
	echo "$prefix/bin/pg_config"
	[[ ! -e $prefix/.complete ]] || return 0

	need_packages gcc make dpkg-dev lsb-release bison flex pkg-config libipc-run-perl \
		libicu-dev libxml2-dev liblz4-dev libzstd-dev libssl-dev zlib1g-dev
	say "building PostgreSQL $major with assertions, once"
	rm -rf "$prefix"
	mkdir -p "$prefix/download"
	(
		set -e
		cd "$prefix/download"
		fetch_source_package "postgresql-$major"
		# The upstream archive, since the distribution's patches tie a build to its directories.
		mkdir ../source
		tar -xf postgresql-*.orig.tar.* -C ../source --strip-components=1
		mkdir ../build
		cd ../build
		../source/configure --prefix="$prefix" --enable-cassert --enable-tap-tests --with-icu \
			--with-libxml --with-lz4 --with-zstd --with-openssl --without-readline \
			--with-system-tzdata=/usr/share/zoneinfo CFLAGS=-O1
		make -j"$(nproc)" world-bin
		make install-world-bin
	) >"$prefix/build.log" 2>&1 &
	wait $! || die "that failed: $(tail "$prefix/build.log")"
	rm -rf "$prefix"/{download,build}
	touch "$prefix/.complete"
}

# shellcheck shell=bash
# What every script starts with: strict mode, the checkout's root, and the other libraries.

set -euo pipefail
shopt -s inherit_errexit
umask 022

# Neither the calling make nor the caller's usual server may reach the private build and cluster.
unset MAKEFLAGS MAKELEVEL MFLAGS PGHOSTADDR PGSERVICE PGOPTIONS PGDATA
export LC_ALL=C.UTF-8

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

say() { echo "==> $*" >&2; }

die() {
	echo "error: $*" >&2
	exit 1
}

release_version() { sed -n 's/^  "version": "\(.*\)",$/\1/p' "$root/META.json"; }

# What is kept between runs.  Not under $HOME, which the server's user may be unable to read.
cache=${ZONED_CACHE:-/var/tmp/zoned_fdw-$UID}
mkdir -p "$cache"
[[ -O $cache && ! -L $cache ]] || die "$cache is not a directory of yours; set ZONED_CACHE"

source "$root/scripts/lib/packages.sh"
source "$root/scripts/lib/workspace.sh"
source "$root/scripts/lib/cluster.sh"

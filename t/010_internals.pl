# What we rely on in glibc's malloc.  sql/internals.sql tests what we rely on in PostgreSQL.
#
# glibc gives freed memory back to the kernel until it has seen one large block freed.  _PG_init()
# frees such a block, so that a scan's buffers are not faulted in again by every query.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use POSIX qw(uname);
use Test::More;
use ZonedTest qw(start_node);

plan skip_all => 'needs Linux and glibc'
  if (uname())[0] ne 'Linux' || system('getconf GNU_LIBC_VERSION >/dev/null 2>&1') != 0;
plan skip_all => 'a preloaded library may replace malloc' if $ENV{LD_PRELOAD};

my $lookups = 200;

# The cache of pages has faults of its own until it is full.
my ($node) = start_node('internals', 'jit = off', 'max_parallel_workers_per_gather = 0', 'zoned_fdw.enable_page_cache = off');

$node->safe_psql('postgres', <<'SQL');
SELECT zoned_write('events.zoned', $$
    SELECT k, md5(k::text) AS a, md5((-k)::text) AS b, hashint8(k) AS c, sqrt(k) AS d
    FROM generate_series(1, 100000) k$$);
CREATE FOREIGN TABLE events (k int, a text, b text, c int, d float8)
SERVER zoned OPTIONS (file 'events.zoned');
SQL

# The page faults of one lookup, in a new backend that has warmed up.  The tenth field of "stat" is
# the number of minor faults.
sub faults_per_lookup
{
	my $faults =
	  q{SELECT split_part(split_part(pg_read_file('/proc/self/stat'), ') ', -1), ' ', 8);};
	my $lookup = "SELECT * FROM events WHERE a = md5('777');\n";
	my @counts = grep { /^\d+$/x } split /\n/x,
	  $node->safe_psql('postgres', $lookup x 10 . $faults . $lookup x $lookups . $faults);
	my $each = ($counts[1] - $counts[0]) / $lookups;

	note "$each page faults for each lookup";
	return $each;
}

cmp_ok(faults_per_lookup(), '<', 2, 'repeated lookups reuse their memory');

# Setting a threshold, even to its default, stops glibc from adjusting any of them.
{
	local $ENV{MALLOC_TRIM_THRESHOLD_} = 128 * 1024;
	$node->stop;
	$node->start;
}
cmp_ok(faults_per_lookup(), '>', 20, 'which they do not if the thresholds stay at their defaults');

done_testing();

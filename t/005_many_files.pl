# Descriptors and memory stay bounded, however many files there are.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node make_directory);

my ($node, $files) = start_node(
	'many',
	'max_files_per_process = 64',
	'max_locks_per_transaction = 256',
	"zoned_fdw.footer_cache_size = '1MB'");

sub sql { my ($sql) = @_; return $node->safe_psql('postgres', $sql); }

# One table of 3,000 files, with one row in each.
make_directory("$files/many");
is(sql(<<'SQL'), 3000, 'one transaction writes 3,000 files');
SELECT sum(rows)
FROM generate_series(1, 3000) k,
     zoned_write(format('many/%s.zoned', lpad(k::text, 4, '0')), format('SELECT %s AS k', k))
SQL
sql("CREATE FOREIGN TABLE many (k int) SERVER zoned OPTIONS (file 'many')");

is(sql('SELECT count(*), sum(k % 2) FROM many'), '3000|1500', 'one table counts them');
is(sql('SELECT k FROM many ORDER BY k DESC LIMIT 2'), "3000\n2999", 'and sorts them');
is(sql(<<'SQL'), 1500, 'and shares them out among workers');
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT sum(k % 2) FROM many;
SQL
like(sql('EXPLAIN ANALYZE SELECT * FROM many WHERE k BETWEEN 1500 AND 1509'),
	qr/rows=10[ ].*Files[ ]Read:[ ]10\s+Files[ ]Pruned:[ ]2990/sx,
	'footers give the estimate and skip the rest');

# "k * 0" makes the sub-select run again for each sampled row.  The cache of pages has 8 MB.
cmp_ok(sql(<<'SQL'), '<', 16 << 20, 'memory stays small');
SELECT max((SELECT sum(total_bytes) + k * 0 FROM pg_backend_memory_contexts))
FROM many WHERE k % 500 = 0
SQL

sql(<<'SQL');
CREATE TABLE crumbs (k int) USING zoned;
SELECT zoned_set('crumbs', maps => '[]');
DO $$
BEGIN
    FOR n IN 1 .. 300 LOOP
        INSERT INTO crumbs SELECT generate_series(10 * n, 10 * n + 9);
        PERFORM zoned_archive('crumbs');
    END LOOP;
END $$;
SQL
is(sql('SELECT files FROM zoned_tables WHERE zoned_table = \'crumbs\'::regclass'), 300, 'a stored table has 300 files');
sql('VACUUM crumbs');
like(sql('EXPLAIN SELECT * FROM crumbs WHERE k < 0'), qr/\A.*[ ]rows=1[ ]/x, "files without maps are estimated by their table's list");

# 600 partitions, with one of those files each.
sql(<<'SQL');
CREATE TABLE parent (k int) PARTITION BY LIST (k);
SELECT format($$CREATE FOREIGN TABLE p%s PARTITION OF parent FOR VALUES IN (%1$s)
                SERVER zoned OPTIONS (file 'many/%s.zoned')$$, k, lpad(k::text, 4, '0'))
FROM generate_series(1, 600) k \gexec
SQL
is(sql('SELECT count(*), sum(k % 2) FROM parent'), '600|300', '600 partitions count');
is(sql('SELECT k FROM parent ORDER BY -k LIMIT 1'), 600, 'and return rows');

# Neither errors nor successes leave a descriptor behind.
my $session = $node->background_psql('postgres');
my $pid = $session->query_safe('SELECT pg_backend_pid()');
$session->query_safe(<<'SQL');
DO $$
BEGIN
    FOR i IN 1..20 LOOP
        BEGIN
            PERFORM 1 / (k - 40) FROM many;
        EXCEPTION WHEN division_by_zero THEN
        END;
    END LOOP;
END $$;
SELECT count(*) FROM parent;
SQL
is(scalar(grep { readlink =~ /[.]zoned/x } glob "/proc/$pid/fd/*"), 0, 'no file stays open');

# A footer that claims to have 60 MB is refused before that much is allocated.  The backend is
# allowed only 32 MB more than it has, so it would run out of memory otherwise.
my ($used_kb) = slurp_file("/proc/$pid/status") =~ /VmSize:\s*(\d+)/x;
system_or_bail('prlimit', "--pid=$pid", '--as=' . ($used_kb + 32_000) * 1024);
my $bytes = slurp_file("$files/many/0001.zoned");
substr $bytes, -24, 4, pack 'V', 60 << 20;
append_to_file("$files/huge.zoned", $bytes);
is($session->query_safe(<<'SQL'), 'refused', 'a huge footer is refused under a memory cap');
DO $$
BEGIN
    PERFORM zoned_verify('huge.zoned');
EXCEPTION WHEN data_corrupted THEN
END $$;
SELECT 'refused';
SQL
$session->quit;

done_testing();

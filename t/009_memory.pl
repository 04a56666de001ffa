# A query's peak memory follows work_mem and the size of its plan, and not the data.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use Test::More;
use ZonedTest qw(start_node on_both twins_sql);

# Few shared buffers and no JIT, since a backend's peak would count both.
my ($node) = start_node(
	'memory',
	'shared_buffers = 4MB',
	'jit = off',
	'max_locks_per_transaction = 1024',
	'max_parallel_workers_per_gather = 0');

sub sql { my ($sql) = @_; return $node->safe_psql('postgres', $sql); }

# Runs SQL in a new backend, and returns how many megabytes its peak memory rose by.
sub growth
{
	my ($sql) = @_;
	my $peak = q{SELECT substring(pg_read_file('/proc/self/status') FROM 'VmHWM:\s*(\d+)');};
	my @lines = split /\n/x, sql("$peak $sql; $peak");

	return ($lines[-1] - $lines[0]) / 1024;
}

# Writes a query's rows to a file with the given maps, and declares a table over it.
sub declare
{
	my ($table, $columns, $query, $maps) = @_;

	sql("SELECT zoned_write('$table.zoned', \$\$$query\$\$, '$maps')");
	sql("CREATE FOREIGN TABLE $table ($columns) SERVER zoned OPTIONS (file '$table.zoned')");
	return;
}

# Two parents of 1,000 partitions each, one zoned and one of heaps.
sql(<<'SQL');
SELECT zoned_write(format('part%s.zoned', k), format('SELECT %s AS k, v FROM generate_series(1, 100) v', k))
FROM generate_series(1, 1000) k;
CREATE TABLE files (k int, v int) PARTITION BY LIST (k);
CREATE TABLE heaps (k int, v int) PARTITION BY LIST (k);
SELECT format($$CREATE FOREIGN TABLE file%s PARTITION OF files FOR VALUES IN (%1$s)
                SERVER zoned OPTIONS (file 'part%1$s.zoned')$$, k),
       format('CREATE TABLE heap%s PARTITION OF heaps FOR VALUES IN (%1$s)', k)
FROM generate_series(1, 1000) k \gexec
SQL
cmp_ok(growth('EXPLAIN SELECT * FROM files a JOIN files b USING (v)'),
	'<', 3 * growth('EXPLAIN SELECT * FROM heaps a JOIN heaps b USING (v)'),
	'EXPLAIN of a join of 1,000 partitions grows as it does on heaps');

my $star = join ' ', map { "JOIN generate_series(1, 3) d$_ ON d$_ = v" } 1 .. 6;
cmp_ok(growth("EXPLAIN SELECT * FROM files $star"),
	'<', 2 * growth("SET zoned_fdw.enable_join_keys = off; EXPLAIN SELECT * FROM files $star"),
	'nor do join keys add much, for each set of the other tables');

# Each of these partitions has enough rows to fill a scan's buffers.
sql(<<'SQL');
SELECT zoned_write('full.zoned', 'SELECT n AS a, md5(n::text) AS b, n / 7.0 AS c, now() AS d FROM generate_series(1, 9000) n');
CREATE TABLE many (k int, a int, b text, c numeric, d timestamptz) PARTITION BY LIST (k);
SELECT format($$CREATE FOREIGN TABLE many%s PARTITION OF many (k WITH OPTIONS NOT NULL) FOR VALUES IN (%1$s)
                SERVER zoned OPTIONS (file 'full.zoned')$$, k),
       format($$ALTER FOREIGN TABLE many%s ALTER k OPTIONS (missing_value '%1$s')$$, k)
FROM generate_series(1, 1000) k \gexec
SQL
my $of_heaps = growth('EXPLAIN ANALYZE TABLE heaps');
for my $query (
	'SELECT * FROM many WHERE a % 1000 = 0',
	'SELECT a % 10, max(b), sum(c) FROM many GROUP BY 1',
	'SELECT * FROM many ORDER BY a LIMIT 10',
	'SELECT * FROM many ORDER BY b LIMIT 5000',
	'SELECT * FROM many WHERE a < 3 AND b = ANY (ARRAY(SELECT md5(g::text) FROM generate_series(1, 20000) g))',
	'SELECT * FROM generate_series(1, 2) n, LATERAL (SELECT * FROM many WHERE a = n OFFSET 0) m')
{
	cmp_ok(growth("EXPLAIN ANALYZE $query"), '<', $of_heaps + 100, "1,000 partitions share a budget in $query");
}

# Stored partitions with a key, each with archived rows and a hot one, beside heaps with the same.
# A change through the parent keeps a buffer of each partition pinned.
$node->append_conf('postgresql.conf', 'shared_buffers = 32MB');
$node->restart;
for my $twin (qw(heap stored))
{
	sql(<<"SQL");
CREATE TABLE $twin (k int, a int, b text, c numeric, PRIMARY KEY (k, a)) PARTITION BY LIST (k);
SELECT format('CREATE TABLE ${twin}_%s PARTITION OF $twin FOR VALUES IN (%1\$s)', k) FROM generate_series(1, 1000) k \\gexec
INSERT INTO $twin SELECT k, a, md5(a::text), a / 7.0 FROM generate_series(1, 1000) k, generate_series(1, CASE k % 100 WHEN 0 THEN 9000 ELSE 100 END) a;
SQL
}
cmp_ok(growth(q{SELECT zoned_archive('stored')}), '<', 200, 'a parent of 1,000 partitions is archived');
sql(on_both('INSERT INTO TWIN SELECT generate_series(1, 1000), 0; ANALYZE TWIN'));
for my $statement (
	'SELECT sum(length(t::text)) FROM TWIN t',
	'SELECT a % 10, max(b), sum(c) FROM TWIN GROUP BY 1',
	'SELECT * FROM TWIN ORDER BY b, k, a LIMIT 10',
	'SELECT FROM TWIN WHERE a = 5 FOR UPDATE',
	q{UPDATE TWIN SET b = 'new' WHERE a IN (0, 7, 8)},
	'DELETE FROM TWIN WHERE a BETWEEN 20 AND 60',
	'INSERT INTO TWIN SELECT k, a FROM generate_series(-3, -1) a, generate_series(1, 1000) k',
	'INSERT INTO TWIN SELECT generate_series(1, 1000), 9 ON CONFLICT (k, a) DO UPDATE SET c = 0',
	'ALTER TABLE TWIN DROP CONSTRAINT TWIN_pkey; INSERT INTO TWIN SELECT k, -9 FROM generate_series(1, 1000) k, generate_series(1, CASE k % 100 WHEN 1 THEN 9000 ELSE 20 END)')
{
	my ($heap, $stored) = map { growth($statement =~ s/TWIN/$_/gxr) } qw(heap stored);

	cmp_ok($stored, '<', $heap + 100, sprintf '%d MB against %d for %s', $stored, $heap, $statement);
}
is(sql(twins_sql('k % 50 = 0')), 10 * 9000 + 10 * 100 - 20 * 17, 'and the twins have the same rows');
cmp_ok(growth("SELECT zoned_$_('stored')"), '<', 200, "zoned_$_ of that parent") for qw(compact restore);

$node->append_conf('postgresql.conf', 'shared_buffers = 4MB');
$node->restart;

# Each file replaces the one before, under a name of its own.
sql('CREATE TABLE churn (id int) USING zoned; INSERT INTO churn VALUES (0)');
my $churn = q{UPDATE churn SET id = id + 1; SELECT FROM zoned_archive('churn'); SELECT FROM zoned_compact('churn'); SELECT FROM churn;} x 200;
cmp_ok(sql("$churn SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'zoned footer'") =~ s/\s//gxr,
	'<', 50, 'the footers of files that are gone are not kept');

# A table of 1,600 columns.  A false n_distinct promises few groups, so the planner groups in the
# scan.
my @columns = map { "c$_" } 1 .. 1600;
my $wide_values = join ', ', map { "k * $_ % 30011 AS c$_" } 1 .. 1600;
declare('wide', join(', ', map { "$_ int" } @columns),
	"SELECT $wide_values FROM generate_series(1, 9000) k", '[]');
sql('ALTER FOREIGN TABLE wide ' . join(', ', map { "ALTER $_ SET (n_distinct = 1)" } @columns));
sql('SET default_statistics_target = 1; ANALYZE wide');
my $distinct = 'EXPLAIN ANALYZE SELECT DISTINCT * FROM wide';
like(sql($distinct), qr/Partial[ ]Group[ ]Key/x, 'the scan groups by 1,600 columns');
cmp_ok(growth($distinct), '<', 100, 'in bounded memory');
cmp_ok(growth('EXPLAIN ANALYZE TABLE wide'), '<', 70, 'as it returns them');

# 100 keys, each with two values far apart.  A lookup table over each key's range would be large.
my $apart_values = join ', ', map { "k % 2 * 900000 + $_ AS c$_" } 1 .. 100;
declare('apart', join(', ', map { "c$_ int" } 1 .. 100),
	"SELECT $apart_values FROM generate_series(1, 200000) k", '[]');
cmp_ok(growth('SELECT count(*) FROM apart GROUP BY ' . join(', ', map { "c$_ + 1" } 1 .. 100)),
	'<', 40, 'many keys share the memory for finding groups');

# Under the default work_mem of 4 MB, hash tables may take 8 MB, and all else 32 MB more.
declare('varied', 'g int, u int8, f float8, t text', <<'SQL', '[]');
SELECT k % 20 AS g, k * 7919::int8 % 2000003 AS u, sin(k) AS f, md5((k % 900000)::text) AS t
FROM generate_series(1, 2000000) k
SQL
for my $query (
	'SELECT g, count(DISTINCT u), count(DISTINCT t) FROM varied GROUP BY 1',
	'SELECT g, percentile_cont(0.5) WITHIN GROUP (ORDER BY f) FROM varied GROUP BY 1',
	'SELECT t, g, count(*), sum(u) FROM varied GROUP BY ROLLUP (1, 2) ORDER BY 3, 4 LIMIT 5')
{
	my $settings = 'SET jit = off; SET enable_sort = off; SET max_parallel_workers_per_gather = 0';

	like(sql("$settings; EXPLAIN $query"), qr/Zoned[ ]Aggregate/x, "the node runs $query");
	cmp_ok(growth("$settings; $query"), '<', 40, 'within its memory');
}

# DISTINCT ON with few groups, whose keys come to 200 MB.
declare('long_keys', 'k int, t text', <<'SQL', '[]');
SELECT k, CASE WHEN k % 25 = 0 THEN k || repeat('x', 50000) ELSE 'short' END AS t
FROM generate_series(1, 100000) k
SQL
sql('ALTER FOREIGN TABLE long_keys ALTER t SET (n_distinct = 5); ANALYZE long_keys');
my $firsts = 'EXPLAIN ANALYZE SELECT DISTINCT ON (t) k FROM long_keys ORDER BY t, k';
like(sql($firsts), qr/First[ ]Rows[ ]Of/x, 'the scan looks for the first row of each long key');
cmp_ok(growth($firsts), '<', 120, 'and gives up before it holds them all');

# A long default, which the file's rows do not hold.
sql(<<'SQL');
CREATE TABLE defaulted (id int) USING zoned;
INSERT INTO defaulted SELECT generate_series(1, 8192);
SELECT format('ALTER TABLE defaulted ADD doc jsonb DEFAULT %L', jsonb_build_object('b', repeat('x', 20000))) \gexec
SQL
cmp_ok(growth(q{SELECT sum(length(doc ->> 'b')) FROM defaulted}), '<', 25,
	"a path of a column's default is not copied for each row");

# The bounds of this map come to 80 MB.
declare('mapped', 's text', 'SELECT repeat(md5(k::text), 3) AS s FROM generate_series(1, 400000) k',
	'[{"zone_len": 1, "aggregates": ["min", "max"]}]');
cmp_ok(growth("SELECT count(*) FROM mapped WHERE s = repeat(md5('5'), 3)"), '<', 25,
	'a large map is not kept whole');
cmp_ok(growth('SELECT s FROM mapped ORDER BY s LIMIT 1'), '<', 25,
	'nor are all its bounds queued for an ordered scan');
is(sql(<<'SQL'), 2, 'and rescans read it again');
SELECT count(*)
FROM generate_series(0, 2) k,
     LATERAL (SELECT FROM mapped WHERE s = repeat(md5(k::text), 3) OFFSET 0) m
SQL

done_testing();

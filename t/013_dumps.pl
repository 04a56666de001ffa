# Stored tables through pg_dump and pg_restore.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node make_directory outcome_of);

my ($node, $files) = start_node('dumps', 'client_min_messages = warning', 'autovacuum = off');
my $directory = PostgreSQL::Test::Utils::tempdir;
my $cold = make_directory("$files/cold");

sub sql { my ($database, $sql) = @_; return $node->safe_psql($database, $sql); }

# Runs a program, and returns what it wrote to stderr.
sub errors_of { my (@command) = @_; local $ENV{PGPORT} = $node->port; return (run_command(\@command))[1]; }

my $databases = 0;

sub new_database
{
	my ($setup) = @_;
	my $name = 'copy' . ++$databases;

	sql('postgres', "CREATE DATABASE $name OWNER alice");
	sql($name, $setup) if defined $setup;
	return $name;
}

# The tables belong to an ordinary user, and have been through migrations that renumber columns.
sql('postgres', 'CREATE ROLE alice LOGIN; CREATE ROLE backup LOGIN IN ROLE pg_read_all_data');
my $script = <<'SQL';
SET ROLE alice;
CREATE SCHEMA app;
SET search_path = app, public;
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TABLE customers (id int PRIMARY KEY, name text UNIQUE);
CREATE TABLE events (gone int, k int PRIMARY KEY, customer int REFERENCES customers, email text, m mood) PARTITION BY RANGE (k);
CREATE TABLE events_1 PARTITION OF events FOR VALUES FROM (0) TO (100000);
CREATE TABLE events_rest PARTITION OF events DEFAULT;
CREATE INDEX ON events (email);
CREATE TABLE base (k int);
CREATE TABLE history (note text) INHERITS (base);
CREATE TABLE nothing (k int);
INSERT INTO customers SELECT n, 'customer ' || n FROM generate_series(0, 9) n;
INSERT INTO events SELECT 0, n, abs(n) % 10, md5(n::text), 'sad' FROM generate_series(-10, 9000) n;
INSERT INTO history VALUES (1, E'tab\there'), (2, NULL);
CREATE MATERIALIZED VIEW counted AS SELECT customer, count(*) FROM events GROUP BY 1;
-- ARCHIVE
ALTER TABLE events DROP gone, ADD at timestamptz DEFAULT '2026-01-01 00:00+00', ADD CHECK (k < 1000000);
ALTER TABLE events ADD twice int GENERATED ALWAYS AS (k * 2) STORED;
ALTER TABLE events ADD remark text DEFAULT 'it''s';
ALTER TABLE events RENAME m TO "how it felt";
ALTER TABLE events RENAME customer TO buyer;
-- OFFLOAD
DELETE FROM events WHERE k % 100 = 50;
UPDATE events SET email = NULL WHERE k % 100 = 7;
REFRESH MATERIALIZED VIEW counted;
SQL
my $heaps = new_database($script);
my $source = new_database('CREATE EXTENSION zoned_fdw;' . $script =~ s/-- ARCHIVE/
SELECT zoned_archive('events', order_by => 'customer, k'), zoned_archive('customers'), zoned_archive('history'), zoned_archive('nothing'), zoned_archive('counted');/r
	  =~ s{-- OFFLOAD}{RESET ROLE; GRANT pg_write_server_files, pg_read_server_files TO alice; SELECT zoned_offload('events_1', '$cold'); SET ROLE alice;}r);

my $contents = join q{}, map { "SELECT count(*), md5(string_agg(t::text, '' ORDER BY t::text)) FROM app.$_ t;" }
  qw(events customers history nothing counted);
my $expected = sql($heaps, $contents);
like($expected, qr/^8921[|]/x, 'the heaps have their rows');
is(sql($source, $contents), $expected, 'and the stored tables the same');

sub dump_to
{
	my ($name, @options) = @_;

	is(errors_of('pg_dump', "--file=$directory/$name", @options, $source), q{}, "pg_dump @options");
	return "$directory/$name";
}

my $state = 'SELECT count(*), sum(rows), sum(hot_rows), sum(bytes_outside) FROM zoned_tables';
my $labels = q{SELECT objname, label FROM pg_seclabels ORDER BY 1};
my $mapped = q{SELECT count(*) > 0 FROM zoned_files('app.events_1') f, zoned_maps(f.file) m WHERE 'email' = ANY (m.columns)};

# Checks the rows and keys.  "State" is how many tables are stored, and their archived, hot and
# offloaded parts.
sub check_copy
{
	my ($copy, $name, $wanted_state) = @_;

	is(outcome_of($node, $contents, $copy), $expected, "$name: the rows");
	is(join(q{ }, map { outcome_of($node, $_, $copy) } 'INSERT INTO app.events (k) VALUES (8)', 'DELETE FROM app.customers WHERE id = 3'),
		'23505 23503', "$name: the keys");
	is(sql($copy, "$state; $labels"), "$wanted_state\n" . sql($source, $labels), "$name: the archives and their order")
	  if defined $wanted_state;
	return;
}

my $all_archived = '6|8943|0|0';
my $whole = dump_to('whole', '--format=directory', '--jobs=2');
my $copy;
for my $options ([], ['--jobs=2'], ['--single-transaction'])
{
	$copy = new_database();
	is(errors_of('pg_restore', "--dbname=$copy", @{$options}, $whole), q{}, "pg_restore @{$options}");
	check_copy($copy, "pg_restore @{$options}", $all_archived);
	is(sql($copy, $mapped), 't', 'an index that is built afterwards adds its map');
}

sql($copy, q{INSERT INTO app.history VALUES (3, 'three')});
is(errors_of('pg_restore', "--dbname=$copy", '--clean', '--schema=app', $whole) =~ s/.*cannot[ ]drop[ ]inherited[ ]constraint.*//sxr, q{}, 'pg_restore --clean');
check_copy($copy, '--clean', $all_archived);

for my $options ([], ['--load-via-partition-root'], [ '--schema=app', '--username=alice' ])
{
	$copy = new_database(@{$options} > 1 ? 'CREATE EXTENSION zoned_fdw' : undef);
	is(errors_of('psql', '-Xq', @{$options} > 1 ? '--username=alice' : (), '--file', dump_to('plain', @{$options}), $copy), q{}, 'psql');
	check_copy($copy, "plain @{$options}", $all_archived);
}

# Rows that come a few at a time are hot, as are those that an index must see.
$copy = new_database();
is(errors_of('psql', '-Xq1', '--file', dump_to('inserts', '--inserts'), $copy), q{}, 'psql');
sql($copy, q{SELECT zoned_archive(zoned_table) FROM zoned_tables});
check_copy($copy, '--inserts', $all_archived);

$copy = new_database();
is(errors_of('pg_restore', "--dbname=$copy", dump_to('definitions', '--schema-only', '--format=custom')), q{}, 'the schema alone');
is(sql($copy, 'SELECT count(*) FROM app.events'), 0, 'has no rows');
is(errors_of('pg_restore', "--dbname=$copy", '--disable-triggers', dump_to('rows', '--data-only', '--username=backup', '--format=custom')),
	q{}, 'the rows alone');
sql($copy, 'REFRESH MATERIALIZED VIEW app.counted');
check_copy($copy, 'rows after the schema');

$copy = new_database('CREATE EXTENSION zoned_fdw; CREATE SCHEMA app');
is(errors_of('pg_restore', "--dbname=$copy", dump_to('one', '--table=app.customers', '--format=custom')), q{}, 'one table');
is(sql($copy, "$state; TABLE app.customers"), "1|10|0|0\n" . sql($source, 'TABLE app.customers'), 'needs nothing else');

# The flags that docs/archiving.md gives for a server without the extension.
my ($flags) = slurp_file("$FindBin::RealBin/../docs/archiving.md") =~ /^pg_dump[ ](--no-table-access-method.*?)[ ]app[ ]/mx;
$copy = new_database();
is(errors_of('psql', '-Xq', '--file', dump_to('heaps', split q{ }, $flags), $copy), q{}, 'a restore as heaps');
check_copy($copy, 'as heaps');
is(sql($copy, q{SELECT extname FROM pg_extension; SELECT amname FROM pg_am WHERE amtype = 't'; SELECT nspname FROM pg_namespace WHERE nspname ~ 'zoned'}),
	"plpgsql\nheap", 'has nothing of ours');

# A restore never needs the heap's disk space: not in the table, and not for sorting.
$source = new_database(<<'SQL');
CREATE EXTENSION zoned_fdw;
CREATE TABLE log (id int8 PRIMARY KEY, ts timestamptz, account int, message text) USING zoned;
CREATE INDEX ON log (message);
SELECT zoned_set('log', order_by => 'account, ts');
SELECT $$INSERT INTO log SELECT n, timestamptz '2026-01-01' + n * interval '1 s', n % 97, 'request ' || left(md5(n::text), 8) || ' has been served'
         FROM generate_series($$ || first || ', ' || first + 99999 || ') n', $$SELECT zoned_archive('log')$$
FROM generate_series(1, 200000, 100000) first \gexec
SQL
my $size = q{SELECT pg_total_relation_size('log')};
my $archive_kb = int sql($source, 'SELECT bytes_in_database FROM zoned_tables') / 1024;
$copy = new_database();
{
	local $ENV{PGOPTIONS} = "-c maintenance_work_mem=1MB -c temp_file_limit=100";
	is(errors_of('pg_restore', "--dbname=$copy", dump_to('log', '--format=custom')), q{}, "a restore's temporary files are tiny");
}
cmp_ok(sql($copy, $size) / 1024, '<=', 2 * $archive_kb, 'and the table is at most twice as large');
$contents = 'SELECT count(*), sum(hashtext(log::text)) FROM log';
is(sql($copy, $contents), sql($source, $contents), 'with the same rows');

# The key's check takes several passes in so little memory, and each must find its duplicates.
is(outcome_of($node, <<"SQL", $copy), '23505', "a key that is added later finds a second row $_") for 1 .. 8;
BEGIN;
SET LOCAL maintenance_work_mem = '1MB';
ALTER TABLE log DROP CONSTRAINT log_pkey;
INSERT INTO log VALUES ($_);
ALTER TABLE log ADD PRIMARY KEY (id);
SQL
is(outcome_of($node, "CREATE TEMP TABLE t USING zoned AS SELECT unnest($_) AS k; CREATE UNIQUE INDEX ON t (k) NULLS NOT DISTINCT", $copy),
	'23505', "and the equal values in $_")
  for q{'{0,-0}'::float8[]}, q{'{1.0,1.00}'::numeric[]}, q{'{"a","a "}'::bpchar[]}, q{'{NULL,NULL}'::int8[]};

# Long runs of rows in order become files, and the rows between them are sorted into one more.
is(sql($copy, <<'SQL'), "3|0\n0", 'a load that is partly in order');
CREATE TABLE mixed (k int) USING zoned;
SELECT FROM zoned_set('mixed', order_by => 'k DESC') \gset
CREATE VIEW source AS SELECT generate_series(1, 100) UNION ALL SELECT generate_series(70000, 1, -1)
                      UNION ALL SELECT generate_series(500, 600) UNION ALL SELECT generate_series(80000, 1, -1) UNION ALL SELECT 7;
INSERT INTO mixed TABLE source;
SELECT count(*) FILTER (WHERE k > before) + 1, (SELECT hot_rows FROM zoned_tables WHERE zoned_table = 'mixed'::regclass)
FROM (SELECT k, lag(k) OVER (ORDER BY ctid) AS before FROM mixed) m;
SELECT count(*) FROM ((TABLE mixed EXCEPT ALL TABLE source) UNION ALL (TABLE source EXCEPT ALL TABLE mixed)) d
SQL

done_testing();

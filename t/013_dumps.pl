# Stored tables through pg_dump and pg_restore.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node);

my ($node) = start_node('dumps');
my $directory = PostgreSQL::Test::Utils::tempdir;

sub sql { my ($database, $sql) = @_; return $node->safe_psql($database, $sql); }

# The output of a query, or its error's SQLSTATE.
sub outcome
{
	my ($database, $sql) = @_;
	my (undef, $output, $error) = $node->psql($database, "\\set VERBOSITY sqlstate\n$sql");

	return $error =~ /ERROR:\s+(\w{5})/x ? $1 : $output;
}

# Runs a program, and returns what it wrote to stderr.
sub errors_of { my (@command) = @_; local $ENV{PGPORT} = $node->port; return (run_command(\@command))[1]; }

# Makes an empty database, with the extension unless the dump is to bring it.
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
sql('postgres', 'CREATE ROLE alice LOGIN; CREATE ROLE backup LOGIN IN ROLE pg_read_all_data; CREATE ROLE reader');
my $source = new_database('CREATE EXTENSION zoned_fdw');
sql($source, <<'SQL');
SET ROLE alice;
CREATE SCHEMA app;
SET search_path = app;
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TABLE events (gone int, k int NOT NULL, email text, m mood) PARTITION BY RANGE (k);
CREATE TABLE events_1 PARTITION OF events FOR VALUES FROM (0) TO (100000);
CREATE TABLE events_rest PARTITION OF events DEFAULT;
CREATE INDEX ON events (k);
INSERT INTO events SELECT 0, n, md5(n::text), 'sad' FROM generate_series(-10, 20000) n;
SELECT public.zoned_archive('events_1', order_by => 'email, k'), public.zoned_archive('events_rest');
ALTER TABLE events DROP gone, DROP email;
ALTER TABLE events ADD email text, ADD at timestamptz DEFAULT '2026-01-01 00:00+00', ADD CHECK (k < 1000000);
ALTER TABLE events ADD twice int GENERATED ALWAYS AS (k * 2) STORED;
ALTER TABLE events DROP email, ADD email text DEFAULT 'it''s', ADD CHECK (k > 0) NOT VALID;
ALTER TABLE events RENAME m TO "how it felt";
INSERT INTO events (k, email) VALUES (7, 'new');
CREATE TABLE base (k int);
CREATE FOREIGN TABLE history (note text) INHERITS (base) SERVER zoned;
ALTER TABLE history ALTER k SET NOT NULL;
INSERT INTO history VALUES (1, 'one'), (2, 'two');
GRANT SELECT ON history TO reader;
CREATE MATERIALIZED VIEW counted AS SELECT count(*) FROM events;
SQL

my $contents = <<'SQL';
SELECT count(*), md5(string_agg(e::text, '' ORDER BY e::text)) FROM app.events e;
SELECT count(*) FROM app.history;
SQL
my $expected = sql($source, $contents);
like($expected, qr/^20012[|]\w+\n2$/x, 'the source has its rows');

sub dump_to
{
	my ($name, @options) = @_;

	is(errors_of('pg_dump', "--file=$directory/$name", @options, $source), q{}, "pg_dump @options");
	return "$directory/$name";
}

# Checks the rows, that the copy takes migrations and rows, and that DROP leaves no storage.
sub check_copy
{
	my ($copy, $name) = @_;

	is(outcome($copy, $contents), $expected, "$name: the rows");
	is(outcome($copy, <<'SQL'), "20013|0\n0", "$name: the tables work");
SET client_min_messages = warning;
SET ROLE alice;
ALTER TABLE app.events DROP email, ADD email text;
INSERT INTO app.events (k) VALUES (8);
SELECT count(*), count(email) FROM app.events;
DROP TABLE app.events, app.base CASCADE;
SELECT count(*) FROM pg_class WHERE relname LIKE '%zoned';
SQL
	return;
}

my $whole = dump_to('whole', '--format=directory', '--jobs=2');
for my $options ([], ['--jobs=2'], ['--single-transaction'])
{
	my $copy = new_database();
	is(errors_of('pg_restore', "--dbname=$copy", @{$options}, $whole), q{}, "pg_restore @{$options}");
	check_copy($copy, "pg_restore @{$options}");
}

my $copy = new_database();
errors_of('pg_restore', "--dbname=$copy", $whole);
sql($copy, q{INSERT INTO app.history VALUES (3, 'three')});
is(errors_of('pg_restore', "--dbname=$copy", '--clean', $whole),
	q{}, 'pg_restore --clean');
check_copy($copy, '--clean');

# One schema, by its owner, into a database whose default privileges must not reach the storage.
$copy = new_database(
	'CREATE EXTENSION zoned_fdw; ALTER DEFAULT PRIVILEGES FOR ROLE alice GRANT SELECT ON TABLES TO reader');
my $schema = dump_to('schema', '--schema=app', '--username=alice', '--inserts');
is(errors_of('psql', '-Xq', '--username=alice', "--file=$schema", $copy), q{}, 'a restore by the owner');
is(sql($copy, q{SELECT has_table_privilege('reader', 'app.history_zoned', 'SELECT')}),
	'f', 'gives no rights to the storage');
check_copy($copy, 'by the owner');

# The schema alone gives empty tables of their own, which the rows can then be loaded into.
my $definitions = dump_to('definitions', '--schema-only', '--format=custom');
$copy = new_database();
is(errors_of('pg_restore', "--dbname=$copy", $definitions), q{}, 'a restore of the schema alone');
is(sql($copy, q{INSERT INTO app.history VALUES (3, 'three'); TABLE app.history}), '3|three', 'is empty');
is(sql($source, $contents), $expected, 'and apart from the source');

$copy = new_database();
errors_of('pg_restore', "--dbname=$copy", $definitions);
is(errors_of('pg_restore', "--dbname=$copy", dump_to('rows', '--data-only', '--username=backup', '--format=custom')),
	q{}, 'a restore of the rows alone');
check_copy($copy, 'rows after the schema');

# A dump without the storage never reads as an empty table.
for my $options ([ '--table=app.history', '--table=app.base' ], ['--exclude-table=app.*_zoned'])
{
	$copy = new_database('CREATE EXTENSION zoned_fdw; CREATE SCHEMA app');
	errors_of('pg_restore', "--dbname=$copy", dump_to('partial', '--format=custom', @{$options}));
	is(outcome($copy, $_), '42P01', "$_ fails") for 'TABLE app.history', q{INSERT INTO app.history VALUES (3)};
}

# --include-foreign-data has the rows twice.  In any order, they are restored once, with an error.
my $twice = dump_to('twice', '--format=custom', '--include-foreign-data=zoned');
my $refused = qr/while[ ]a[ ]dump[ ]is[ ]being[ ]restored/x;
$copy = new_database();
like(errors_of('pg_restore', "--dbname=$copy", $twice), $refused, 'a restore refuses the second copy');
check_copy($copy, '--include-foreign-data');

for my $order ([qw(history history_zoned)], [qw(history_zoned history)])
{
	$copy = new_database();
	errors_of('pg_restore', "--dbname=$copy", $definitions);
	my @errors = map { errors_of('pg_restore', "--dbname=$copy", '--data-only', '--disable-triggers', "--table=$_", $twice) } @{$order};
	like("@errors", $refused, "so does one of @{$order}");
	is(sql($copy, 'SELECT count(*) FROM app.history'), 2, 'and the rows are there once');
}

$copy = new_database();
errors_of('pg_restore', "--dbname=$copy", $definitions);
my $inserts = dump_to('inserts', qw(--data-only --include-foreign-data=zoned --inserts --on-conflict-do-nothing --table=app.history*));
like(errors_of('psql', '-Xq', "--file=$inserts", $copy), $refused, 'and one that has a statement for each row');
is(sql($copy, 'SELECT count(*) FROM app.history'), 2, 'and the rows are there once');
{
	local $ENV{PGOPTIONS} = '-c zoned_fdw.restore_rows=on';
	is(errors_of('pg_restore', "--dbname=$copy", '--data-only', '--table=history', $twice), q{}, 'a setting allows it');
}
is(sql($copy, 'SELECT count(*) FROM app.history'), 4, 'for a dump that has only the rows');
is(sql($source, $contents), $expected, 'the source is untouched');

done_testing();

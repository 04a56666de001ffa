# What the extension puts in a database, who may install it, and when it can be dropped.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node make_directory);

my ($node, $files) = start_node('installing');

sub sql { my ($database, $sql) = @_; return $node->safe_psql($database, $sql, extra_params => [ '-U', 'keeper' ]); }
sub complaint { my ($database, $sql) = @_; return ($node->psql($database, $sql, extra_params => [ '-U', 'keeper' ]))[2]; }

make_directory("$files/$_") for qw(cold inbox);
$node->safe_psql('postgres', 'CREATE ROLE keeper LOGIN');
$node->safe_psql('postgres', "CREATE DATABASE $_ OWNER keeper") for qw(zoned plain restored);

like(complaint('zoned', "CREATE EXTENSION zoned_fdw VERSION '$_'"), qr/permission[ ]denied/x, "version $_ takes a superuser")
  for qw(1.0 1.1);
is(complaint('zoned', 'CREATE EXTENSION zoned_fdw'), q{}, "this version can be installed by the database's owner");

my $schema = <<'SQL';
CREATE SCHEMA app;
CREATE TABLE app.orders (id int PRIMARY KEY, note text);
INSERT INTO app.orders SELECT n, 'note ' || n FROM generate_series(1, 1000) n;
SQL
sql($_, $schema) for qw(zoned plain);
is(sql('zoned', q{SELECT rows FROM zoned_archive('app.orders')}), 1000, 'who can then archive');

like(complaint('zoned', $_), qr/permission[ ]denied|must[ ]be[ ]owner/x, "but gains no other right: $_")
  for q{CREATE FOREIGN TABLE f (k int) SERVER zoned OPTIONS (file 'inbox')}, q{SELECT zoned_write('a.zoned', 'SELECT 1')},
  q{SELECT zoned_layout('a.zoned')}, q{SELECT zoned_offload('app.orders', 'cold')}, q{SELECT zoned_cleanup('cold')},
  'CREATE SERVER own FOREIGN DATA WRAPPER zoned_fdw', 'CREATE TABLE _zoned.own ()', 'DELETE FROM _zoned.objects',
  'ALTER EVENT TRIGGER zoned_ddl_end DISABLE';

like(complaint('zoned', 'DROP EXTENSION zoned_fdw'), qr/table[ ]app[.]orders[ ]depends[ ]on[ ]access[ ]method[ ]zoned/x,
	'the extension cannot be dropped while a table needs it');

# The ledger gets an entry, and a file table a record.
$node->safe_psql('postgres', 'GRANT pg_read_server_files, pg_write_server_files TO keeper');
sql('zoned', <<'SQL');
SELECT zoned_offload('app.orders', 'cold');
CREATE FOREIGN TABLE app.inbox (k int) SERVER zoned OPTIONS (file 'inbox', writable 'true');
INSERT INTO app.inbox VALUES (1);
SQL
sql('plain', 'CREATE TABLE app.inbox (k int)');

my $relations = <<'SQL';
SELECT oid::regclass::text FROM pg_class WHERE relnamespace IN ('app'::regnamespace, 'public'::regnamespace) AND relkind <> 'v' ORDER BY 1
SQL
is(sql('zoned', $relations), sql('plain', $relations), "the user's schemas have the tables and indexes of a database without the extension");

my $dump = PostgreSQL::Test::Utils::tempdir . '/zoned.dump';
my @restore = ('pg_restore', '-U', 'keeper', '--exit-on-error', '--no-comments');
$node->command_ok([ 'pg_dump', '-U', 'keeper', '--format=custom', "--file=$dump", 'zoned' ], 'the owner can dump it');
$node->command_ok([ @restore, '--dbname=restored', $dump ], 'and restore it');
$node->command_ok([ @restore, '--clean', '--dbname=restored', $dump ], 'also over itself');
sql('zoned', 'INSERT INTO app.inbox VALUES (2)');
is(sql('restored', 'SELECT count(*) FROM app.orders; TABLE app.inbox'), "1000\n1", 'with its rows, and its record');

# A dump of one schema lacks the record, and must not take that of the original.
$node->command_ok([ 'pg_dump', '--schema=app', '--format=custom', "--file=$dump", 'zoned' ], 'one schema is dumped');
sql('zoned', 'ALTER SCHEMA app RENAME TO original');
$node->command_ok([ @restore, '--dbname=zoned', $dump ], 'and restored beside the original');
is(sql('zoned', 'SELECT sum(k) FROM app.inbox'), 3, 'where it reads what is there');
sql('zoned', 'DROP SCHEMA app CASCADE');
is(complaint('zoned', 'INSERT INTO original.inbox VALUES (3)'), q{}, 'the original keeps its record');

sql('zoned', q{DROP TABLE original.inbox; SELECT zoned_restore('original.orders')});
is(complaint('zoned', 'DROP EXTENSION zoned_fdw'), q{}, 'the extension can be dropped once no table needs it');
is(sql('zoned', q{SELECT count(*), to_regnamespace('_zoned'), (SELECT count(*) FROM pg_seclabel) FROM original.orders}),
	'1000||0', 'and leaves only the rows');

done_testing();

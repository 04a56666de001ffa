# Files and definitions move to another cluster.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use Test::More;
use ZonedTest qw(start_node make_directory fails_like);

my ($source, $source_files) =
  start_node('source', "timezone = 'Asia/Tokyo'", "datestyle = 'SQL, DMY'");
my ($target, $target_files) =
  start_node('target', "timezone = 'America/Lima'", "datestyle = 'German'");

make_directory("$source_files/events");
$_->safe_psql('postgres', 'CREATE ROLE reader') for $source, $target;
$source->safe_psql('postgres', <<'SQL');
CREATE TYPE mood AS ENUM ('sad', 'happy');
CREATE TYPE visit AS (at timestamptz, moods mood[]);
CREATE TABLE events (k int, m mood, v visit, s text) PARTITION BY RANGE (k);
CREATE FOREIGN TABLE archived PARTITION OF events DEFAULT SERVER zoned
    OPTIONS (file 'events', writable 'true',
             maps '[{"zone_len": 1, "aggregates": ["min", "max", "bloom"]}]');
ALTER FOREIGN TABLE archived ALTER s OPTIONS (column_name 'S', missing_value 'it''s');
GRANT SELECT ON archived TO reader;
INSERT INTO events VALUES
    (1, 'sad', ('2026-01-02 03:04+00', '{happy}'), chr(233)),
    (2, 'happy', NULL, 'b');
SQL

# Use up some OIDs, so that the types get other ones on the target.  The dump is restored before the
# files are there, since it must not need them.
$target->safe_psql('postgres', <<'SQL');
DROP EXTENSION zoned_fdw;
CREATE TYPE unrelated AS ENUM ('x');
DROP TYPE unrelated;
SQL
my $dump = "$source_files/dump";
$source->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'postgres' ], 'dump');
$target->command_ok([ 'pg_restore', '--exit-on-error', '--dbname=postgres', $dump ], 'restore');

my $definition = <<'SQL';
SELECT ARRAY(SELECT unnest(ftoptions) ORDER BY 1), relacl, attfdwoptions
FROM pg_foreign_table
JOIN pg_class c ON c.oid = ftrelid
JOIN pg_attribute ON attrelid = ftrelid AND attname = 's'
SQL
is($target->safe_psql('postgres', $definition), $source->safe_psql('postgres', $definition),
	'options and grants come back');

ok(rename("$source_files/events", "$target_files/events"), 'the files move');
my $values = $target->safe_psql('postgres', <<'SQL');
SET ROLE reader;
SELECT k, (v).at = '2026-01-02 03:04+00', (v).moods, ascii(s) FROM archived WHERE m = 'sad';
SQL
is($values, '1|t|{happy}|233', 'values are the same under other OIDs and settings');
like($target->safe_psql('postgres', "EXPLAIN ANALYZE SELECT * FROM events WHERE m = 'sad'"),
	qr/Rows[ ]Pruned:[ ]1/x, 'and so are hashes');

$target->safe_psql('postgres', "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
my $read_as_latin = <<'SQL';
\c latin
CREATE EXTENSION zoned_fdw;
CREATE FOREIGN TABLE f (k int) SERVER zoned OPTIONS (file 'events');
TABLE f;
SQL
fails_like(
	$target, $read_as_latin,
	qr/has[ ]encoding[ ]UTF8,[ ]but[ ]the[ ]database[ ]has[ ]encoding[ ]LATIN1/x,
	'another server encoding is refused');

done_testing();

# A database that the library of release 1.1 has filled, with the wrong maps that it could write.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use Test::More;
use ZonedTest qw(start_node);

my $library = ($ENV{ZONED_RELEASES} // q{}) . '/1.1/zoned_fdw.so';
plan skip_all => 'the library of release 1.1 has not been built' if !-e $library;

my ($node) = start_node('upgrade_from_1_1');

sub sql { my ($sql) = @_; return $node->safe_psql('old', $sql); }

# Sessions load whichever library the functions name.
sub use_library
{
	my ($path) = @_;

	return sql("UPDATE pg_proc SET probin = '$path' WHERE probin LIKE '%zoned_fdw%'");
}

$node->safe_psql('postgres', 'CREATE DATABASE old');
sql(q{CREATE EXTENSION zoned_fdw VERSION '1.1'});
use_library($library);
sql(<<'SQL');
CREATE TABLE twin AS SELECT n, 'v' || n / 500 AS s FROM generate_series(0, 16383) n;
CREATE TABLE events (LIKE twin) PARTITION BY RANGE (n);
CREATE FOREIGN TABLE events_1 PARTITION OF events DEFAULT
    SERVER zoned OPTIONS (maps '[{"zone_len": 8, "aggregates": ["max"]}, {"zone_len": 16, "aggregates": ["set"]}]');
INSERT INTO events_1 TABLE twin;
CREATE VIEW overview AS SELECT zoned_table, rows FROM zoned_tables;
REVOKE EXECUTE ON FUNCTION zoned_restore FROM PUBLIC;
SQL

my $wrong_answers = <<'SQL';
SELECT count(*) FROM (SELECT s, count(*) FROM twin GROUP BY 1) t WHERE count <> (SELECT count(*) FROM events WHERE s = t.s)
SQL
my $verify = q{SELECT zoned_verify(file) FROM zoned_files('events_1')};
cmp_ok(sql($wrong_answers), '>', 0, 'release 1.1 gives wrong answers');

use_library('$libdir/zoned_fdw');
is(sql($wrong_answers), 0, 'the new library gives right ones, even before the update');
is(($node->psql('old', 'ALTER EXTENSION zoned_fdw UPDATE'))[2], q{}, 'the update has no complaint');
is(sql('TABLE overview'), 'events_1|16384', 'it keeps what depends on the extension');
is(sql(q{SELECT has_function_privilege('public', 'zoned_restore(regclass)', 'EXECUTE')}), 'f', 'and privileges');

my $definitions = <<'SQL';
SELECT pg_describe_object(classid, objid, 0), CASE WHEN classid = 'pg_proc'::regclass AND objid NOT IN (SELECT aggfnoid FROM pg_aggregate)
                                                   THEN pg_get_functiondef(objid) END
FROM pg_extension e JOIN pg_depend ON refobjid = e.oid WHERE extname = 'zoned_fdw' AND deptype = 'e' ORDER BY 1
SQL
is(sql($definitions), $node->safe_psql('postgres', $definitions), 'it gives what a new installation has');

like(($node->psql('old', $verify))[2], qr/wrong[ ]map,[ ]from[ ]a[ ]fault[ ]of[ ]release/x, 'zoned_verify() names the fault');
is(sql(q{SELECT count(*) FROM zoned_check('events')}), 1, 'as does zoned_check()');

sql(q{SELECT zoned_compact('events')});
is(($node->psql('old', $verify))[2], q{}, 'zoned_compact() mends the file');
is(sql($wrong_answers), 0, 'whose answers stay right');
like(sql(q{EXPLAIN ANALYZE SELECT * FROM events WHERE s = 'v7'}), qr/Rows[ ]Pruned:[ ]15\d{3}\b/x, 'and whose maps prune again');

done_testing();

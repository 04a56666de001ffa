# ALTER EXTENSION UPDATE from 1.0, whose script is kept as it was released.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node);

my ($node) = start_node('upgrade', "timezone = 'Europe/Berlin'");

sub sql { my ($database, $sql) = @_; return $node->safe_psql($database, $sql); }

# Version 1.0 kept a missing_value as it was typed, without checking it.
sql('postgres', "CREATE DATABASE $_") for qw(old restored);
sql('old', <<'SQL');
CREATE EXTENSION zoned_fdw VERSION '1.0';
SELECT zoned_write('one.zoned', 'SELECT 1 AS id');
CREATE FOREIGN TABLE added (id int, at timestamptz OPTIONS (missing_value '2026-01-01'))
    SERVER zoned OPTIONS (file 'one.zoned');
CREATE FOREIGN TABLE mistyped (day date OPTIONS (missing_value 'the 5th'))
    SERVER zoned OPTIONS (file 'one.zoned');
SQL

# The new library serves the old version, but for stored tables.
sql('old', <<'SQL');
CREATE TABLE events (k int) PARTITION BY LIST (k);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
CREATE TABLE events_2 PARTITION OF events FOR VALUES IN (2);
INSERT INTO events VALUES (1), (2);
SELECT zoned_archive('events_1', 'events_1.zoned');
SQL
is(sql('old', 'SELECT sum(k) FROM events'), 3, 'before the update, archiving to a file works');
like(($node->psql('old', 'CREATE FOREIGN TABLE early (k int) SERVER zoned'))[2],
	qr/USING[ ]zoned/x, 'and a stored foreign table is refused');

my (undef, undef, $warnings) = $node->psql('old', 'ALTER EXTENSION zoned_fdw UPDATE');
like($warnings, qr/WARNING:.*"day"[ ]of[ ]mistyped/x,
	'a missing_value that cannot be read is named');

is(sql('old', q{SELECT rows FROM zoned_archive('events_2'); SELECT sum(k) FROM events}),
	"1\n3", 'after it, one parent has partitions of both kinds');

# The database "postgres" has a new installation to compare with.
my $members = <<'SQL';
SELECT extversion, string_agg(member, ', ' ORDER BY member)
FROM pg_extension e JOIN pg_depend ON refobjid = e.oid,
     pg_describe_object(classid, objid, 0) member
WHERE extname = 'zoned_fdw' GROUP BY 1
SQL
is(sql('old', $members), sql('postgres', $members), 'the update gives what a new installation has');

# Midnight in Berlin, the server's time zone, is 23:00 in UTC.
my $read = "SET TimeZone = 'UTC'; TABLE added";
is(sql('old', $read), '1|2025-12-31 23:00:00+00',
	'a missing_value keeps the meaning that it had on this server');

# It is still that instant after a restore in another time zone.
sql('old', 'DROP FOREIGN TABLE mistyped');
my $dump = PostgreSQL::Test::Utils::tempdir . '/old.dump';
$node->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'old' ], 'pg_dump succeeds');
{
	local $ENV{PGTZ} = 'Asia/Tokyo';
	$node->command_ok([ 'pg_restore', '--dbname=restored', $dump ], 'pg_restore succeeds');
}
is(sql('restored', $read), sql('old', $read), 'and keeps it through a dump');

done_testing();

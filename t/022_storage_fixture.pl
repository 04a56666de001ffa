# What version 1.1 has stored and dumped: see test/fixtures/README.md.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node fails_like);

my $fixture = "$FindBin::RealBin/../test/fixtures/storage-1";
my ($node, $files) = start_node('storage_fixture');

sub sql
{
	my ($sql) = @_;
	return $node->safe_psql('postgres', "\\i $fixture/rows.sql\n$sql");
}

sub differences
{
	my ($table, $condition) = @_;
	my ($actual, $expected) = map { "SELECT * FROM $_ WHERE $condition" } $table, "expected_$table";

	return sql("SELECT count(*) FROM (($actual EXCEPT ALL $expected) UNION ALL ($expected EXCEPT ALL $actual)) d");
}

system_or_bail('cp', '-r', "$fixture/cold", "$fixture/days", $files);
$node->command_ok([ 'psql', '-Xq', '-v', 'ON_ERROR_STOP=1', '-f', "$fixture/dump.sql", 'postgres' ], 'the dump is restored');

fails_like($node, 'TABLE events', qr/55000:.*CALL[ ]zoned_upgrade/x, 'its stored table asks for the upgrade');
is(differences('days', 'true'), 0, 'its file table does not');
sql('CALL zoned_upgrade()');
is(sql(q{SELECT string_agg(relname || ' ' || relkind::text, ', ' ORDER BY relname) FROM pg_class WHERE relname ~ '^(events|days)'}),
	'days f, events r, events_id_key i', 'the upgrade leaves no storage beside them');

is(sql('SELECT (SELECT count(*) FROM events), (SELECT count(*) FROM days)'), '8999|200', 'and keeps the rows');
is(differences('days', 'true'), 0, 'those of the file table');
for my $condition ('true', 'id = 5000', q{doc ->> 'kind' = 'k1'}, q{doc ? 'rare'}, q{address << '10.0.1.0/24'}, q{tags @> '{6}'})
{
	is(differences('events', $condition), 0, "those of the stored table, where $condition");
}
like(sql('EXPLAIN ANALYZE SELECT * FROM events WHERE id = 9500'), qr/Rows[ ]Pruned:[ ][1-9]/x, 'its maps prune');
is(sql(q{SELECT count(*) FROM zoned_check('events'); SELECT count(*) FROM zoned_check('days')}), "0\n0", 'both check out');

like(($node->psql('postgres', 'INSERT INTO events (id) VALUES (1)'))[2], qr/duplicate[ ]key/x, 'its key holds');
sql(q{SELECT zoned_recall('events'); SELECT zoned_compact('events')});
is(differences('events', 'true'), 0, 'and it can be rewritten');

done_testing();

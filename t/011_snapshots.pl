# What other sessions see of a stored table.  A heap twin gets the same statements wherever it can.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node open_session ask start_query finish_query);

my ($node) = start_node('snapshots', 'max_prepared_transactions = 2', 'autovacuum = off');
my ($old, $other) = (open_session($node), open_session($node));
my @levels = ('READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE');
my $in_workers = join q{;}, map { "SET LOCAL $_ = 0" } qw(parallel_setup_cost parallel_tuple_cost
  min_parallel_table_scan_size parallel_leader_participation);

sub sql { my ($sql) = @_; return $node->safe_psql('postgres', $sql); }

# Runs steps, each a session and its SQL, with TWIN standing for each twin in turn.  Both must give
# the expected outputs.
sub on_twins
{
	my ($name, $expected, @steps) = @_;

	sql(<<'SQL');
SET client_min_messages = warning;
DROP TABLE IF EXISTS heap; DROP FOREIGN TABLE IF EXISTS stored;
CREATE TABLE heap (k int); CREATE FOREIGN TABLE stored (k int) SERVER zoned;
INSERT INTO heap SELECT generate_series(1, 100); INSERT INTO stored TABLE heap;
SQL
	for my $twin (qw(heap stored))
	{
		my @outputs = map { ask($_->[0], $_->[1] =~ s/TWIN/$twin/gxr) } @steps;
		is(join(q{ }, grep { $_ ne q{} } @outputs), $expected, "$name: $twin");
	}
	return;
}

my $count = 'SELECT count(*) FROM TWIN';
my $add = 'INSERT INTO TWIN VALUES (0)';

for my $level (@levels)
{
	my $seen = $level eq 'READ COMMITTED' ? 120 : 100;

	on_twins(
		"$level sees a commit whole or not at all", "100 100 $seen $seen 100 120",
		[ $old, "BEGIN ISOLATION LEVEL $level; DECLARE early CURSOR FOR $count; $count" ],
		[ $other, 'BEGIN;' . "$add;" x 20 ],
		[ $old, $count ],
		[ $other, 'COMMIT' ],
		[ $old, $count ],
		[ $old, "$in_workers; $count WHERE k % 2 < 2" ],
		[ $old, 'FETCH early' ],
		[ $old, "COMMIT; $count" ]);

	on_twins(
		"$level and savepoints", '102 100 101 101',
		[ $old, "BEGIN ISOLATION LEVEL $level; $add; SAVEPOINT s; $add; $count" ],
		[ $other, $count ],
		[ $old, "ROLLBACK TO s; $count" ],
		[ $old, 'COMMIT' ],
		[ $other, $count ]);

	on_twins(
		"$level and prepared transactions", '100 100 102',
		[ $old, "BEGIN ISOLATION LEVEL $level; $add; PREPARE TRANSACTION 'lost'" ],
		[ $old, "BEGIN ISOLATION LEVEL $level; $add; $add; PREPARE TRANSACTION 'kept'" ],
		[ $other, $count ],
		[ $other, "ROLLBACK PREPARED 'lost'; $count" ],
		[ $other, "COMMIT PREPARED 'kept'; $count" ]);
}

on_twins(
	'the rows of a serializable writer that fails at COMMIT are never seen', '100 100 40001 101',
	(map { [ $_, "BEGIN ISOLATION LEVEL SERIALIZABLE; $count" ] } $old, $other),
	(map { [ $_, $add ] } $old, $other),
	(map { [ $_, 'COMMIT' ] } $old, $other),
	[ $old, $count ]);

on_twins(
	'a held cursor outlives its transaction', '100',
	[ $old, "DECLARE held CURSOR WITH HOLD FOR $count" ],
	[ $other, $add ],
	[ $old, 'FETCH held; CLOSE held' ]);

# The first writer of a new table records the storage's version, which must not hold up a second.
sql('CREATE FOREIGN TABLE fresh (k int) SERVER zoned');
ask($old, 'BEGIN; INSERT INTO fresh VALUES (1)');
is(ask($other, 'INSERT INTO fresh VALUES (2); TABLE fresh'), '2', 'two first writers do not wait');
ask($old, 'ROLLBACK');

# A parent with 300 rows in one partition and none in the other, and a view over it and a target.
sub make_events
{
	sql(<<'SQL');
SET client_min_messages = warning;
DROP TABLE IF EXISTS events CASCADE; DROP FOREIGN TABLE IF EXISTS history;
CREATE TABLE events (k int, v int) PARTITION BY RANGE (k);
CREATE TABLE events_1 PARTITION OF events FOR VALUES FROM (0) TO (1000);
CREATE TABLE events_2 PARTITION OF events FOR VALUES FROM (1000) TO (2000);
INSERT INTO events SELECT generate_series(1, 300);
CREATE FOREIGN TABLE history (k int, v int) SERVER zoned;
CREATE VIEW everything AS TABLE events UNION ALL TABLE history;
SQL
	return;
}

my $archive = q{SELECT rows FROM zoned_archive('events_1')};
my $to_target = q{SELECT rows FROM zoned_archive('events_1', target => 'history')};
my $restore = q{SELECT rows FROM zoned_restore('events_1')};
my $total = 'SELECT count(*) FROM everything';

# A row that an UPDATE moves into a stored partition is seen once by a scan that is under way.
make_events();
sql("$archive; INSERT INTO events VALUES (1500)");
ask($old, 'BEGIN; DECLARE scan CURSOR FOR SELECT k FROM events WHERE k IN (500, 1500)');
sql('UPDATE events SET k = 500 WHERE k = 1500');
is(ask($old, 'FETCH ALL scan; COMMIT'), '1500', 'a moved row is seen once');

for my $level (@levels[ 1, 2 ])
{
	my $begin = "BEGIN ISOLATION LEVEL $level; SELECT 1";

	for my $move ($archive, $to_target)
	{
		make_events();
		ask($old, $begin);
		sql("DELETE FROM events WHERE k <= 48; $move");
		is(ask($old, $total), '40001', "$level, older than: $move");
		is(ask($old, "ROLLBACK; $total"), '252', 'and the next transaction works');
	}

	make_events();
	sql($archive);
	ask($old, $begin);
	sql("INSERT INTO events VALUES (5); ALTER TABLE events ADD w int DEFAULT 2");
	is(ask($old, 'SAVEPOINT s; SELECT sum(w) FROM events; ROLLBACK TO s'),
		'600', "$level, older than ADD COLUMN");
	sql('ALTER TABLE events ALTER w TYPE text');
	is(ask($old, 'SELECT count(w) FROM events; ROLLBACK TO s'), '300', 'or a change of its type');
	sql('ALTER TABLE events ADD r float8 DEFAULT random()');
	is(ask($old, $total), '40001', 'but not a rewrite');
	ask($old, 'ROLLBACK');

	make_events();
	sql($archive);
	ask($old, $begin);
	sql(<<"SQL");
INSERT INTO events VALUES (5);
DELETE FROM events WHERE k > 252;
SELECT zoned_compact('events');
UPDATE events SET v = 1 WHERE k < 10;
SQL
	ask($other, "$begin; $total");
	sql(join q{}, map { "DELETE FROM events WHERE k = $_;" } 101 .. 140);
	ask($other, 'COMMIT; ' . $begin);
	sql("DELETE FROM events WHERE k = 141; $restore; VACUUM FREEZE events_1");
	is(ask($old, "$total; SELECT count(v) FROM events; COMMIT"), "300\n0", "$level, older than a restore");
	is(ask($other, "$total; COMMIT; $total"), "213\n212", 'and one that has seen some deletions');

	# No heap can give this snapshot its rows, so the restore waits for it.
	make_events();
	ask($old, $begin);
	sql("DELETE FROM events WHERE k <= 48; $archive");
	my $waiting = start_query($node, 'restore', $restore, q{wait_event = 'virtualxid'});
	is(ask($old, $total), '40001', "$level, older than both");
	ask($old, 'ROLLBACK');
	is(finish_query($waiting), '252', 'and then the restore goes on');
}

# Statements that queue behind a swap take their snapshots after it.
for my $move ($archive, $to_target, "$archive; COMMIT; BEGIN; $restore")
{
	make_events();
	ask($other, "BEGIN; $move");
	my @readers = map { start_query($node, $_->[0], $_->[1], q{wait_event_type = 'Lock'}) }
	  [ 'simple', $total ], [ 'function', "DO 'BEGIN ASSERT ($total) = 300; END'" ];
	ask($other, 'COMMIT');
	is(join(q{}, map { finish_query($_) } @readers), '300', "READ COMMITTED waits for: $move");
}

# While the rows are copied, readers go on and the partition's writers wait.
make_events();
sql(<<'SQL');
CREATE FUNCTION gate(k int) RETURNS bool LANGUAGE sql IMMUTABLE
AS 'SELECT pg_advisory_xact_lock_shared(1) IS NOT NULL';
ALTER TABLE events_1 ADD CHECK (gate(k));
SQL
ask($other, 'SELECT pg_advisory_lock(1)');
my $archiver = start_query($node, 'archiver', $archive, q{wait_event = 'advisory'});
is(sql("INSERT INTO events VALUES (1500); $total"), '301', 'the parent is in use during the copy');
my $writer = start_query($node, 'writer', 'INSERT INTO events VALUES (7)', q{wait_event = 'relation'});
ask($other, 'SELECT pg_advisory_unlock(1)');
is(finish_query($writer) . finish_query($archiver), '301', 'a late writer is let in first');
is(sql($total), '302', 'and no row is lost');

# A transaction that alters a type must not come to see an archive, or rows, that are newer than it.
for my $change ($archive, 'INSERT INTO history (k, s) VALUES (1, \'a\')')
{
	make_events();
	sql(q{CREATE TYPE state AS ENUM ('a', 'b'); ALTER TABLE events ADD s state; ALTER TABLE history ADD s state});
	ask($old, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
	sql($change);
	is(ask($old, q{ALTER TYPE state RENAME VALUE 'a' TO 'c'; ROLLBACK}), '40001', "ALTER TYPE after: $change");
	sql('SET client_min_messages = warning; DROP TYPE state CASCADE');
}

# A label is renamed while another transaction is making a table that holds it.
sql(q{CREATE TYPE mood AS ENUM ('sad')});
ask($other, q{BEGIN; CREATE FOREIGN TABLE moods (m mood) SERVER zoned; INSERT INTO moods VALUES ('sad')});
my $rename = start_query($node, 'rename', q{ALTER TYPE mood RENAME VALUE 'sad' TO 'glad'},
	q{wait_event_type = 'Lock'});
ask($other, 'COMMIT');
is(finish_query($rename) . sql('TABLE moods'), 'glad', 'ALTER TYPE waits for a new table');

$_->quit for $old, $other;
done_testing();

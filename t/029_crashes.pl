# kill -9 in each phase of each move, with full WAL and with the least.  A heap twin has the same rows.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node start_query finish_query on_both twins_sql damage_sql outcome_of);

# With wal_level = minimal, a new heap is not logged, but synced at the commit.
my ($node) = start_node('crashes', 'restart_after_crash = on', 'autovacuum = off', 'deadlock_timeout = 100ms',
	'wal_skip_threshold = 0', 'max_wal_senders = 0', 'client_min_messages = warning');

sub sql { my ($sql) = @_; return $node->safe_psql('postgres', $sql); }

# The index "gated" has an entry for every row, and stops the victim when it comes to the row 9000.
sql(<<'SQL');
CREATE EXTENSION amcheck;
CREATE FUNCTION gate(k int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF k = 9000 AND current_setting('application_name') = 'gated' THEN
        PERFORM pg_sleep(600);
    END IF;
    RETURN k;
END $$;
SQL
my ($archive, $compact, $restore) = map { "SELECT FROM zoned_$_('stored');" } qw(archive compact restore);
my $pause = 'SELECT pg_sleep(600)';
my $state = damage_sql('stored') . <<'SQL' . twins_sql();
SELECT * FROM zoned_tables t, zoned_check(t.zoned_table);
SELECT relname FROM pg_class WHERE relname LIKE 'pg\_temp\_%';
SELECT coalesce(sum(rows), 0) FROM zoned_tables;
SQL

# Runs SQL in a transaction until it waits, and kills it.  Returns "archived rows/all rows".
sub crash
{
	my ($name, $sql, $event) = @_;
	my $blocker = $event ? start_query($node, 'blocker', "LOCK stored IN ROW EXCLUSIVE MODE; $pause", q{wait_event = 'PgSleep'}) : undef;
	my $victim = start_query($node, $name, "BEGIN; $sql", "wait_event = '@{[ $event // 'PgSleep' ]}'");
	my $log = -s $node->logfile;

	# This flushes what the victim has written to the log.
	sql('SELECT pg_current_xact_id(), pg_switch_wal()');
	kill 'KILL', $victim->{pid};
	finish_query($_) for $victim, $blocker // ();
	$node->wait_for_log(qr/ready[ ]to[ ]accept[ ]connections/x, $log);
	return sql($state) =~ s{\n}{/}gxr;
}

for my $level (qw(replica minimal))
{
	$node->append_conf('postgresql.conf', "wal_level = $level");
	$node->restart;
	sql(on_both(<<'SQL') . 'CREATE UNIQUE INDEX gated ON stored (gate(k))');
DROP TABLE IF EXISTS TWIN;
CREATE TABLE TWIN (k int PRIMARY KEY, note text);
INSERT INTO TWIN SELECT k, md5(k::text) FROM generate_series(1, 8000) k UNION ALL SELECT 9000, 'gate'
SQL

	# Each move, the changes before it, and the rows that are then archived: before it, and after.
	for my $case (
		[ 'a first archive', $archive, q{}, 0, 8001, 8001 ],
		[ 'a later archive', $archive, q{UPDATE TWIN SET note = 'new' WHERE k > 7900}, 7900, 8001, 8001 ],
		[ 'a compaction', $compact, 'DELETE FROM TWIN WHERE k <= 100', 7901, 7901, 7901 ],
		[ 'a restore', $restore, q{UPDATE TWIN SET note = 'new' WHERE k <= 110}, 7891, 0, 7901 ])
	{
		my ($name, $move, $changes, $before, $after, $total) = @{$case};

		sql(on_both($changes));
		if ($level eq 'replica')
		{
			is(crash('victim', $move, 'Extension'), "$before/$total", "$name has written its rows");
			is(crash('gated', $move), "$before/$total", "$name is making index entries");
		}
		is(crash('victim', "$move $pause"), "$before/$total", "$level: $name is about to commit");
		is(crash('victim', "$move COMMIT; $pause"), "$after/$total", "$level: $name has committed");
		is(outcome_of($node, 'INSERT INTO stored VALUES (500)'), '23505', 'and the key holds');
	}

	# Marks are changed in place, also in a heap that the same transaction has made.
	my $delete = on_both(q{DELETE FROM TWIN WHERE k % 2 = 0; UPDATE TWIN SET note = 'odd' WHERE k < 200});
	is(crash('victim', "$archive $delete COMMIT; $pause"), '3900/3950', "$level: changes after an archive, in its transaction");
	$delete = on_both('DELETE FROM TWIN WHERE k > 4000');
	is(crash('victim', "$delete $pause"), '3900/3950', "$level: a bulk delete is about to commit");
	is(crash('victim', "$delete COMMIT; $pause"), '1900/1950', "$level: it has committed");
	sql('VACUUM FULL stored');
	is(crash('victim', $pause), '1900/1950', "$level: after VACUUM FULL");

	my $load = on_both('INSERT INTO TWIN SELECT k, md5(k::text) FROM generate_series(10001, 30000) k');
	sql('ALTER TABLE stored DROP CONSTRAINT stored_pkey; DROP INDEX gated');
	is(crash('victim', q{INSERT INTO stored SELECT k, pg_sleep(k / 90000 * 600)::text || md5(k::text) FROM generate_series(1, 90000) k}),
		'1900/1950', "$level: a load is writing");
	is(crash('victim', "TRUNCATE heap, stored; $load COMMIT; $pause"), '20000/20000', "$level: a load into a new heap has committed");
}

# Like a heap, an unlogged table is empty after a crash.
sql(on_both('ALTER TABLE TWIN SET UNLOGGED') . 'CHECKPOINT');
is(crash('victim', $pause), '0/0', 'an unlogged table is emptied');
is(sql(on_both('INSERT INTO TWIN SELECT generate_series(1, 20000)') . $state), "20000\n20000", 'and takes new files');

done_testing();

# Stored tables on standbys, in base backups, after crashes, in templates and through pg_upgrade.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node open_session ask start_query finish_query);

my ($node) = start_node('primary', 'max_prepared_transactions = 1', 'wal_level = logical',
	'max_standby_streaming_delay = 0', 'restart_after_crash = on', 'wal_keep_size = 1GB');

sub sql { my ($sql, $where, $database) = @_; return ($where // $node)->safe_psql($database // 'postgres', $sql); }

# "events" has partitions to archive, and "twin" is a heap that gets the same rows.
sql(<<'SQL');
CREATE TABLE events (k int, note text) PARTITION BY RANGE (k);
CREATE TABLE events_1 PARTITION OF events FOR VALUES FROM (0) TO (100000);
CREATE TABLE events_2 PARTITION OF events FOR VALUES FROM (100000) TO (200000);
CREATE TABLE twin (LIKE events);
CREATE PROCEDURE add_rows(first int, count int) LANGUAGE sql AS $$
    WITH new AS (INSERT INTO events SELECT n, md5(n::text) FROM generate_series(first, first + count - 1) n RETURNING *)
    INSERT INTO twin TABLE new $$;
CALL add_rows(0, 999);
CALL add_rows(100000, 600);
SQL

# The rows of the twin, or an error if those of the parent differ.
sub rows_in
{
	my ($where, $database) = @_;

	return sql(<<'SQL', $where, $database);
SELECT count(*) / (count(*) FILTER (WHERE e IS NULL OR t IS NULL) = 0)::int
FROM events e FULL JOIN twin t ON e::text = t::text
SQL
}

sub start_copy
{
	my ($name, @settings) = @_;
	my $copy = PostgreSQL::Test::Cluster->new($name);

	$copy->init_from_backup($node, 'base', has_streaming => 1);
	$copy->append_conf('postgresql.conf', join "\n", @settings);
	$copy->start;
	return $copy;
}

$node->backup('base');
my $standby = start_copy('standby');

# A snapshot on the standby gets its own rows or 40001.
my $old = open_session($standby);
my $begin = 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1';
my $count = 'SELECT count(*) FROM events';
sub replay { my ($sql) = @_; sql($sql); $node->wait_for_catchup($standby); return; }

# This keeps the primary from pruning its catalogs, for which the standby would cancel the snapshot.
my $holder = open_session($node);
ask($holder, $begin);
replay('SELECT pg_current_xact_id()');

ask($old, $begin);
replay(q{SELECT zoned_archive('events_1')});
is(ask($old, $count), '40001', 'on a standby, a snapshot that is older than an archive');
is(ask($old, "ROLLBACK; $begin; $count"), "1\n1599", 'a newer one has the rows');
replay('CALL add_rows(1000, 1)');
is(ask($old, "$count; COMMIT; $count"), "1599\n1600", 'and keeps them while more arrive');
$holder->quit;

ask($old, $begin);
replay(q{SELECT zoned_archive('events_2'); SELECT zoned_restore('events_2')});
ok($standby->wait_for_log(qr/conflict[ ]with[ ]recovery/x),
	'one that is older than an archive and its restore is cancelled');
$old->{run}->kill_kill;
is(rows_in($standby), 1600, 'the restored heap is on the standby');

# A point to recover to, after which the table changes in every way.
sql(<<'SQL');
SELECT zoned_archive('events_2');
SELECT pg_create_restore_point('before');
CALL add_rows(110000, 7000);
ALTER TABLE events ALTER note TYPE bpchar;
ALTER TABLE twin ALTER note TYPE bpchar;
VACUUM;
SQL
my $restored = start_copy('restored', q{recovery_target_name = 'before'}, 'recovery_target_action = promote');
$restored->poll_query_until('postgres', 'SELECT NOT pg_is_in_recovery()');
is(rows_in($restored), 1600, 'recovery to a named point gives the rows of that time');
sql('CALL add_rows(2000, 5)', $restored);
is(rows_in($restored) . q{ } . rows_in($node), '1605 8600', 'and the copy is apart from the original');
$restored->stop;

# Failover.
sql(q{ALTER SYSTEM SET synchronous_standby_names = '*'; SELECT pg_reload_conf()});
$node->poll_query_until('postgres', q{SELECT sync_state = 'sync' FROM pg_stat_replication});
sql(q{CALL add_rows(3000, 500); BEGIN; CALL add_rows(4000, 3); PREPARE TRANSACTION 'open'});
sql(q{ALTER SYSTEM RESET synchronous_standby_names});
$node->stop('immediate');
$standby->promote;
is(rows_in($standby), 9100, 'a promoted standby has all that was committed');
sql(q{COMMIT PREPARED 'open'; CALL add_rows(5000, 1)}, $standby);
is(rows_in($standby), 9104, 'and what was prepared, and takes more');
$standby->stop;
$node->start;
sql(q{ROLLBACK PREPARED 'open'});
is(rows_in($node), 9100, 'so has the primary after its crash');

# kill -9 in each phase.  A backend stops wherever gate() sees the row 70000, or its transaction
# waits before or after the commit.
sql(<<'SQL');
CREATE FUNCTION gate(k int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF k = 70000 AND current_setting('application_name') = 'victim' THEN
        PERFORM pg_sleep(600);
    END IF;
    RETURN k;
END $$;
SELECT zoned_restore('events_1');
CALL add_rows(10000, 70000);
ALTER TABLE events_1 ADD CONSTRAINT gated CHECK (gate(k) >= 0);
SQL
my $pause = 'SELECT pg_sleep(600)';
my $ungated = 'ALTER TABLE events_1 DROP CONSTRAINT IF EXISTS gated';
my $kind = q{SELECT relkind FROM pg_class WHERE relname = 'events_1'};

for my $case (
	[ 'while an archive copies', q{SELECT zoned_archive('events_1')}, 'r 79100' ],
	[ 'after its swap', "$ungated; SELECT zoned_archive('events_1'); $pause", 'r 79100' ],
	[ 'after a move to a target', "$ungated; SELECT zoned_archive('events_1', target => 't'); $pause", 'r 79100' ],
	[ 'after its commit', "$ungated; SELECT zoned_archive('events_1'); COMMIT; $pause", 'f 79100' ],
	[ 'during an insert', 'INSERT INTO events SELECT gate(n), md5(n::text) FROM generate_series(1, 70000) n', 'f 79100' ],
	[ 'after an insert', "CALL add_rows(90000, 10); $pause", 'f 79100' ],
	[ 'after its commit', "CALL add_rows(90000, 10); COMMIT; $pause", 'f 79110' ],
	[ 'during a rewrite', 'ALTER TABLE events ADD g int GENERATED ALWAYS AS (gate(k)) STORED', 'f 79110' ],
	[ 'after a DROP', "DROP FOREIGN TABLE events_1; $pause", 'f 79110' ],
	[ 'after a restore', "SELECT zoned_restore('events_1'); $pause", 'f 79110' ],
	[ 'after its commit', "SELECT zoned_restore('events_1'); COMMIT; $pause", 'r 79110' ])
{
	my ($phase, $sql, $expected) = @{$case};
	my $victim = start_query($node, 'victim', "BEGIN; $sql", q{wait_event = 'PgSleep'});
	my $log = -s $node->logfile;

	# Another commit flushes what the victim has written to the log.
	sql('SELECT pg_current_xact_id(), pg_switch_wal()');
	kill 'KILL', $victim->{pid};
	finish_query($victim);
	$node->wait_for_log(qr/ready[ ]to[ ]accept[ ]connections/x, $log);
	is(sql($kind) . q{ } . rows_in($node), $expected, "kill -9 $phase");
}
is(sql(q{SELECT string_agg(relname, ' ') FROM pg_class WHERE relname LIKE '%zoned'}),
	'events_2_zoned', 'the crashes leave no storage behind');

# A template.
sql('CREATE DATABASE clone TEMPLATE postgres', $node, 'template1');
sql('CALL add_rows(150000, 5)', $node, 'clone');
is(rows_in($node, 'clone') . q{ } . rows_in($node), '79115 79110', 'a clone has rows of its own');

# Logical decoding does not show a storage's rows, which a subscriber would have no table for.
sql(<<'SQL');
CREATE PUBLICATION everything FOR ALL TABLES;
SELECT pg_create_logical_replication_slot('slot', 'pgoutput');
SELECT zoned_archive('events_1');
ALTER TABLE events ALTER note TYPE text;
SELECT zoned_restore('events_1');
ALTER TABLE twin ALTER note TYPE text;
SQL
my $changes = <<'SQL';
SELECT count(*) FROM pg_logical_slot_get_binary_changes('slot', NULL, NULL, 'proto_version', '1', 'publication_names', 'everything')
WHERE chr(get_byte(data, 0)) IN ('I', 'U', 'D', 'T')
SQL
is(sql($changes), 0, 'archiving, rewriting and restoring publish nothing');
sql('CALL add_rows(95000, 1)');
is(sql($changes), 2, 'and a restored partition is published again');
sql(q{SELECT pg_drop_replication_slot('slot'); DROP PUBLICATION everything});

# pg_upgrade, to the same major.  It restores the tables while there are no event triggers.
sql(q{ALTER TABLE events ADD c int DEFAULT 4; ALTER TABLE twin ADD c int DEFAULT 4});
my $upgraded = PostgreSQL::Test::Cluster->new('upgraded');
my $programs = $node->config_data('--bindir');
$upgraded->init(extra => [ '--encoding=UTF8', '--no-locale' ]);
$node->stop;
chdir $PostgreSQL::Test::Utils::tmp_check or BAIL_OUT("could not change directory: $!");
command_ok(
	[
		'pg_upgrade', '--no-sync', '-b', $programs, '-B', $programs, '-d', $node->data_dir,
		'-D', $upgraded->data_dir, '-s', $upgraded->host, '-p', $node->port, '-P', $upgraded->port
	],
	'pg_upgrade succeeds');
$upgraded->start;
is(rows_in($upgraded), 79111, 'and keeps the rows');
is(sql(q{DROP TABLE events; SELECT to_regclass('events_2_zoned')}, $upgraded),
	q{}, 'the storage still goes with its table');

done_testing();

# Stored tables on standbys, in base backups and templates, and through pg_upgrade.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node make_directory open_session ask on_both twins_sql damage_sql outcome_of);

my ($node, $files) = start_node('primary', 'max_prepared_transactions = 1', 'max_standby_streaming_delay = 0',
	'wal_keep_size = 1GB', 'autovacuum = off', 'client_min_messages = warning');

sub sql { my ($sql, $where, $database) = @_; return ($where // $node)->safe_psql($database // 'postgres', $sql); }

sql('CREATE EXTENSION amcheck;' . on_both(<<'SQL'));
CREATE TABLE TWIN (k int PRIMARY KEY, v int DEFAULT 0, note text);
INSERT INTO TWIN SELECT k, 0, md5(k::text) FROM generate_series(1, 2000) k
SQL

# Each round adds 50 rows.  It deletes enough for a bulk mark, and updates and locks some.
my $round = 0;

sub changes
{
	my $first = 70 * ++$round;

	return 'BEGIN;' . on_both(<<"SQL") . 'COMMIT;';
INSERT INTO TWIN (k, note) SELECT k, md5(k::text) FROM generate_series($round * 10000, $round * 10000 + 99) k;
DELETE FROM TWIN WHERE k BETWEEN $first AND $first + 49;
UPDATE TWIN SET v = v + 1 WHERE k BETWEEN $first + 50 AND $first + 59 OR k = 1;
SELECT FROM TWIN WHERE k = 2 FOR SHARE
SQL
}

sub rows_now { return 2000 + 50 * $round; }

my ($archive, $compact, $restore) = map { "SELECT FROM zoned_$_('stored');" } qw(archive compact restore);
my $offload = q{SELECT FROM zoned_offload('stored', '} . make_directory("$files/cold") . q{');};
my $same = twins_sql();
my $check = damage_sql('stored') . "SELECT * FROM zoned_check('stored'); $same";
my $duplicate = 'INSERT INTO stored (k) VALUES (3)';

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
my $begin = 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1';

sub replay { my ($sql) = @_; sql($sql); $node->wait_for_catchup($standby); return; }

# While the primary keeps old rows, as with hot_standby_feedback, a standby's snapshots keep theirs.
my $holder = open_session($node);
my $old = open_session($standby);
for my $move ($archive, $archive, $compact, 'VACUUM FULL stored;', "$compact $offload", $compact, $restore)
{
	my $rows = rows_now();

	ask($holder, $begin);
	replay('SELECT pg_current_xact_id()');
	ask($old, $begin);
	replay(changes() . $move . 'VACUUM stored');
	is(ask($old, "$same; COMMIT; $same"), "$rows\n" . rows_now(), 'a standby across ' . $move =~ s/'\/.*//xr);
	ask($holder, 'COMMIT');
}

# One that has read the table keeps it across a compaction, which takes no lock there.
replay($archive);
ask($holder, $begin);
replay('SELECT pg_current_xact_id()');
my $rows = rows_now();
ask($old, "$begin; DECLARE scan CURSOR FOR TABLE stored; MOVE 10 scan");
my $ctid = ask($old, 'SELECT ctid FROM stored WHERE k = 5');
replay(changes() . $compact . 'VACUUM stored');
is(ask($old, "MOVE ALL scan; \\echo :ROW_COUNT\nSELECT k FROM stored WHERE ctid = '$ctid'; $same; COMMIT"), $rows - 10 . "\n5\n$rows", 'so does a scan that is under way');
$_->quit for $holder, $old;

# Otherwise such a snapshot may be cancelled, but never gets other rows.  The heap is not vacuumed.
my $cancelled = 0;
for my $move ($restore, $archive, 'VACUUM stored;', "$compact $offload VACUUM stored;", "$compact VACUUM FULL stored;", "$restore $archive")
{
	$rows = rows_now();
	replay('VACUUM; SELECT pg_current_xact_id()');
	$old = open_session($standby);
	ask($old, $begin);
	my $log = -s $standby->logfile;
	replay(changes() . $move);
	if (slurp_file($standby->logfile, $log) =~ /conflict[ ]with[ ]recovery/x)
	{
		$cancelled++;
	}
	else
	{
		is(ask($old, 'SELECT count(*) FROM stored'), $rows, 'without feedback, across ' . $move =~ s/'\/.*//xr);
	}
	$old->{run}->kill_kill;
	is(sql($same, $standby), rows_now(), 'the next snapshot has the new rows');
}
cmp_ok($cancelled, '>=', 3, 'snapshots whose rows are gone are cancelled');
is(outcome_of($standby, $_), '55000', "a standby refuses $_") for $archive, $compact, $restore;

# A point to recover to, after which the table changes in every way.
sql(changes() . q{SELECT pg_create_restore_point('before')});
$rows = rows_now();
sql(changes() . $archive . $compact . on_both('ALTER TABLE TWIN ALTER v TYPE int8') . 'VACUUM');
my $restored = start_copy('restored', q{recovery_target_name = 'before'}, 'recovery_target_action = promote');
$restored->poll_query_until('postgres', 'SELECT NOT pg_is_in_recovery()');
is(sql($check, $restored), $rows, 'recovery to a named point gives the rows of that time');
is(sql(on_both('DELETE FROM TWIN WHERE k < 6') . "$archive $compact $check", $restored), $rows - 5, 'and the copy goes its own way');
$restored->stop;

# Failover, with archived rows that a prepared transaction has changed and locked.
$rows = rows_now();
replay(changes() =~ s/COMMIT/PREPARE TRANSACTION 'open'/xr . 'SELECT pg_current_xact_id()');
$node->stop('immediate');
$standby->promote;
is(sql($check, $standby), $rows, 'a promoted standby has all that was committed');
is(outcome_of($standby, $duplicate), '23505', 'and its keys');
is(outcome_of($standby, 'SELECT FROM stored WHERE k = 2 FOR UPDATE NOWAIT'), '55P03', 'and the locks of what was prepared');
is(sql("COMMIT PREPARED 'open'; $archive $compact $check", $standby), rows_now(), 'which can be committed');
$standby->stop;
$node->start;
is(sql("COMMIT PREPARED 'open'; $check"), rows_now(), 'as it can on the primary after its crash');

for my $strategy (qw(wal_log file_copy))
{
	sql("CREATE DATABASE $strategy TEMPLATE postgres STRATEGY $strategy", $node, 'template1');
	is(sql(on_both('DELETE FROM TWIN WHERE k < 6') . "$compact $check", $node, $strategy) . q{ } . sql($same),
		rows_now() - 5 . q{ } . rows_now(), "a template's copy by $strategy has rows of its own");
}

# pg_upgrade, to the same major, of a table with marks, an added and a dropped column, and an order.
sql(on_both('ALTER TABLE TWIN ADD c int DEFAULT 4, DROP note; ALTER TABLE TWIN ADD note text') . changes()
	  . q{SELECT zoned_set('stored', order_by => 'k DESC')});
my $tuning = q{SELECT label FROM pg_seclabels WHERE objname = 'stored'; SELECT rows, deleted_rows, files FROM zoned_tables};
my $before = sql($tuning);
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
is(sql($check, $upgraded), rows_now(), 'and keeps the rows');
is(sql($tuning, $upgraded), $before, 'in the same files, with the same order');
is(outcome_of($upgraded, $duplicate), '23505', 'and the keys');
is(sql(changes() . "$archive $compact VACUUM FULL stored; $check", $upgraded), rows_now(), 'and the table takes changes and moves');

done_testing();

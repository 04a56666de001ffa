# zoned_maintain() on a table that has no partitions and is in use: the application notices nothing.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use List::Util qw(sum0);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(usleep);
use ZonedTest qw(start_node open_session ask start_query finish_query outcome_of on_both twins_sql);

my ($node, $files) = start_node('live', 'autovacuum = off', 'restart_after_crash = on', 'deadlock_timeout = 200ms',
	'log_statement = none', 'zoned_test.batch_rows = 1000');

sub sql { my ($sql) = @_; return $node->safe_psql('postgres', "SET client_min_messages = warning; $sql"); }

# Meanwhile it reads what the given queries say, since a full pipe would stop them.
sub wait_until
{
	my ($condition, @queries) = @_;
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	while (sql("SELECT $condition") ne 't')
	{
		die "never true: $condition" if time > $deadline;
		$_->pump_nb for grep { $_->pumpable } map { $_->{process} } @queries;
		usleep(50_000);
	}
	return;
}

sub maintain_sql
{
	my ($table) = @_;
	return "CALL zoned_maintain('$table', time_column => 'touched', archive_after => '30 days')";
}

# Only a build with CHECKS=1 heeds the lowered thresholds.  Any other needs more rows for several batches.
my $has_checks = sql(<<'SQL') eq 't';
SET zoned_test.file_rows = 64;
CREATE TABLE probe AS SELECT generate_series(1, 5000) AS id;
SELECT FROM zoned_archive('probe') \gset
SELECT count(*) > 1 FROM zoned_files('probe');
DROP TABLE probe;
SQL
my $batch_rows = $has_checks ? 1000 : 1 << 17;

my $columns = 'id int PRIMARY KEY, token uuid UNIQUE, owner int, balance int, touched timestamptz, note text';
my $long_ago = q{timestamptz '2020-01-01'};
my $is_aside = q{wait_event = 'Extension'};
my $archived_rows = q{SELECT coalesce(sum(rows), 0) FROM zoned_tables WHERE zoned_table = 'stored'::regclass};
my $problems = q{SELECT problem FROM zoned_check('stored');};
my $same = twins_sql();

# SQL that adds accounts which are due to be archived.
sub old_accounts_sql
{
	my ($table, $first, $last) = @_;

	return "INSERT INTO $table SELECT id, md5(id::text)::uuid, id % 100, 0, $long_ago + id * interval '1 s', 'account ' || id
		FROM generate_series($first, $last) id";
}

# The twins get so many old rows, and then 100 recent ones.
sub make_twins
{
	my ($old) = @_;

	sql(<<"SQL");
DROP TABLE IF EXISTS heap, stored;
CREATE TABLE heap ($columns);
CREATE INDEX ON heap (owner);
@{[ old_accounts_sql('heap', 1, $old + 100) ]};
UPDATE heap SET touched = now() WHERE id > $old;
CREATE TABLE stored (LIKE heap INCLUDING ALL);
INSERT INTO stored SELECT * FROM heap ORDER BY id;
SQL
	return;
}

subtest 'money is moved while upkeep runs without pause' => sub {
	sql(<<"SQL");
CREATE TABLE accounts ($columns);
CREATE INDEX ON accounts (owner);
@{[ old_accounts_sql('accounts', 1, 2000) ]};
CREATE TABLE ledger (payer int REFERENCES accounts, payee int REFERENCES accounts, amount int);
CREATE TABLE done ();
SQL

	# Transfers meet on few accounts.  Most leave the time alone, so their rows are due again at once.
	append_to_file("$files/transfer.sql", <<'SQL');
\set low random(1, 40) * 25
\set high 1000 + random(1, 40) * 25
\set amount random(-50, 50)
BEGIN;
UPDATE accounts SET balance = balance - :amount WHERE id = :low RETURNING id \gset
SELECT balance FROM accounts WHERE token = md5((:high)::text)::uuid FOR UPDATE \gset
UPDATE accounts SET balance = (:balance) + (:amount), touched = CASE WHEN id % 200 = 0 THEN now() ELSE touched END WHERE id = :high;
INSERT INTO ledger VALUES (:low, :high, :amount);
COMMIT;
\sleep 5 ms
SQL
	my $output = q{};
	my $log_start = -s $node->logfile;
	my $application = IPC::Run::start(
		[ 'pgbench', '--no-vacuum', '--client=4', '--transactions=1000000', '--random-seed=1', "--file=$files/transfer.sql",
			$node->connstr('postgres') . ' application_name=pgbench' ],
		'>&', \$output);

	my $books = <<'SQL';
(SELECT format('sum %s, %s wrong', sum(balance), count(*) FILTER (WHERE balance IS DISTINCT FROM coalesce(booked, 0)))
 FROM accounts
 FULL JOIN (SELECT id, sum(change) FROM ledger, LATERAL (VALUES (payer, -amount), (payee, amount)) entry(id, change)
            GROUP BY id) l(id, booked) USING (id))
SQL
	my %loops = (
		maintain => maintain_sql('accounts'),
		archive => q{RAISE NOTICE 'archived: % rows', (zoned_archive('accounts', condition => 'id <= 2000 AND id % 2 = 0')).rows},
		compact => q{RAISE NOTICE 'removed: % rows', (SELECT rows_removed FROM zoned_compact('accounts'))},
		audit => "RAISE NOTICE 'books: %', $books; PERFORM pg_sleep(0.02)");

	wait_until('count(*) > 0 FROM ledger');
	my %running;
	for my $name (qw(audit maintain archive compact))
	{
		wait_until('count(*) = 1 FROM zoned_tables') if $name eq 'compact';
		$running{$name} = start_query($node, $name, "DO \$\$ BEGIN WHILE NOT EXISTS (TABLE done) LOOP $loops{$name}; COMMIT; END LOOP; END \$\$");
	}

	# In each round the heap swells with old rows, and upkeep has to bring it down again.
	for my $round (1 .. 3)
	{
		my ($size, $transfers) = split /[|]/x, sql('BEGIN;' . old_accounts_sql('accounts', $round * 10_000, $round * 10_000 + 3999)
			  . q{; SELECT pg_relation_size('accounts'), count(*) FROM ledger; COMMIT});

		wait_until("pg_relation_size('accounts') < $size / 2 AND count(*) > $transfers + 100 FROM ledger", values %running);
	}
	sql('INSERT INTO done DEFAULT VALUES');
	my %said = map { $_ => finish_query($running{$_}) } keys %running;

	# pgbench goes on after a deadlock or a serialization failure, but the log has those.
	is(sql(q{SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'}), 4, 'no client has given up');
	my @errors = slurp_file($node->logfile, $log_start) =~ /^.*(?:ERROR|WARNING|FATAL):.*$/gmx;
	is(join("\n", grep { /[ ]pgbench[ ]/x } @errors), q{}, 'or met an error');
	is(join("\n", grep { !/[ ]pgbench[ ]/x } @errors), q{}, 'nor has any other session');
	$application->kill_kill;
	note($output) if $output;

	my @readings = $said{audit} =~ /books:[ ](.*)/gx;
	cmp_ok(scalar @readings, '>=', 3, 'the books were read meanwhile');
	is(join("\n", grep { $_ ne 'sum 0, 0 wrong' } @readings), q{}, 'and were right each time');
	is(sql("SELECT $books, count(*), count(DISTINCT id) FROM accounts"), 'sum 0, 0 wrong|14000|14000', 'as they are afterwards');
	is(sql(q{SELECT problem FROM zoned_check('accounts')}), q{}, 'the table is sound');

	my %rows = map { $_ => sum0($said{$_} =~ /(?:archived|removed)[^:]*:[ ](\d+)[ ]rows/gx) } qw(maintain archive compact);
	note(join ', ', scalar(@readings) . ' readings', map { "$_: $rows{$_} rows" } sort keys %rows);
	cmp_ok($rows{maintain}, '>=', 12_000, 'zoned_maintain() has archived the rows of each round');
	cmp_ok($rows{archive}, '>', 0, 'zoned_archive() has moved rows too');
	cmp_ok($rows{maintain} + $rows{archive}, '>', 14_000, 'and rows that transfers made hot were archived again');
};

# Starts a run, lets it commit so many steps, and holds it in the next one with its file written.
# A writer's lock stops the run at the end of a step, and the lock of a VACUUM before the next.
sub hold_run
{
	my ($steps) = @_;
	my $writer = open_session($node);
	my $write_lock = 'BEGIN; LOCK stored IN ROW EXCLUSIVE MODE';
	my $between = open_session($node);
	my $between_pid = ask($between, 'SELECT pg_backend_pid()');

	ask($writer, $write_lock);
	my $run = start_query($node, 'run', maintain_sql('stored'), $is_aside);
	for (1 .. $steps)
	{
		$between->query_until(qr/sent/x, "\\echo sent\nBEGIN; LOCK stored IN SHARE UPDATE EXCLUSIVE MODE;\n");
		wait_until("$run->{pid} = ANY (pg_blocking_pids($between_pid))");
		ask($writer, 'COMMIT');
		ask($between, 'SELECT');
		ask($writer, $write_lock);
		ask($between, 'COMMIT');
		wait_until("$is_aside FROM pg_stat_activity WHERE pid = $run->{pid}");
	}
	$between->quit;
	return ($run, $writer);
}

subtest 'a run goes on after a cancel and after a crash' => sub {
	my $old = 2 * $batch_rows + 500;
	my $progress = qr/archiving[ ]stored:[ ](\d+)[ ]rows[ ]so[ ]far,[ ]from[ ]\d+%[ ]of[ ]its[ ]heap/x;
	my $digest = 'SELECT count(*), sum(hashtextextended(t::text, 0)) FROM';

	make_twins($old);
	my $all_rows = sql("$digest heap t");

	# The first step makes the heap a stored table, and the second is a batch.
	my ($run, $writer) = hold_run(2);
	sql("SELECT pg_cancel_backend($run->{pid})");
	my $said = finish_query($run);
	my ($first) = $said =~ $progress;
	$writer->quit;
	like($said, qr/$progress.*canceling[ ]statement/sx, 'a run reports a batch, and is cancelled in the next');
	cmp_ok($first, '>', 0, 'that batch had rows');
	is(sql($archived_rows), $first, 'which stay archived');
	is(sql("$problems $digest stored t"), $all_rows, 'and no row is lost or doubled');

	($run, $writer) = hold_run(1);
	my $log_start = -s $node->logfile;

	# This flushes what the run has written to the log.
	sql('SELECT pg_current_xact_id(), pg_switch_wal()');
	kill 'KILL', $run->{pid};
	my ($second) = finish_query($run) =~ $progress;
	$node->wait_for_log(qr/ready[ ]to[ ]accept[ ]connections/x, $log_start);
	$writer->{run}->kill_kill;
	cmp_ok($second, '>', 0, 'the next run reports a batch, and is killed in the next');
	is(sql($archived_rows), $first + $second, 'the batches of both runs stay archived');
	is(sql("$problems $digest stored t"), $all_rows, 'and no row is lost or doubled');

	my $size = sql(q{SELECT pg_relation_size('stored')});
	my $rest = $old - $first - $second;
	like(finish_query(start_query($node, 'run', maintain_sql('stored'))),
		qr/archived[ ]stored:[ ]$rest[ ]rows.*shrank[ ]stored/sx, 'a third run archives the rest, and shrinks the heap');
	is(sql("SELECT rows, hot_rows, pg_relation_size('stored') < $size / 4 FROM zoned_tables WHERE zoned_table = 'stored'::regclass"),
		"$old|100|t", 'only the recent rows are hot');
	is(sql("$problems $digest stored t"), $all_rows, 'and no row is lost or doubled');
	is(outcome_of($node, "INSERT INTO stored (id) VALUES ($old)"), '23505', 'the primary key holds');
	is(outcome_of($node, q{INSERT INTO stored (id, token) VALUES (0, md5('1')::uuid)}), '23505', 'and so does the other key');
	is(finish_query(start_query($node, 'run', maintain_sql('stored'))), q{}, 'a fourth run has nothing to do');
};

# A run tries again only once those in its way have ended, so any wait for a lock here is a fault.
subtest 'a run gives way to a long transaction' => sub {
	my $long = open_session($node);

	for my $case ([ 'a heap', q{} ], [ 'a stored table', q{SELECT FROM zoned_archive('stored', condition => 'id > 790 AND id <= 800')} ])
	{
		my ($name, $setup) = @{$case};

		make_twins(800);
		sql($setup);
		ask($long, 'BEGIN;' . on_both('UPDATE TWIN SET balance = 1, touched = now() WHERE id = 1'));
		my $run = start_query($node, 'run', maintain_sql('stored'), $is_aside);
		is(outcome_of($node, 'SET lock_timeout = 1; BEGIN;' . on_both(<<'SQL') . "COMMIT; $same"), 900, "others write to $name meanwhile");
UPDATE TWIN SET balance = 2, touched = now() WHERE id = 2;
UPDATE TWIN SET balance = 3 WHERE id = 3;
DELETE FROM TWIN WHERE id = 4;
INSERT INTO TWIN (id, touched) VALUES (1000, now())
SQL
		is(ask($long, on_both('UPDATE TWIN SET balance = 5, touched = now() WHERE id = 5') . 'COMMIT'), q{}, 'the long transaction goes on');

		# A heap has had no rows chosen yet, so the run finds the row 3 as old as the others.
		my ($moved, $hot) = $setup ? (785, '1:1 2:2 3:3 5:5') : (796, '1:1 2:2 5:5');
		like(finish_query($run), qr/archived[ ]stored:[ ]$moved[ ]rows/x, 'and then the run does');
		is(sql(q{SELECT string_agg(id || ':' || balance, ' ' ORDER BY id) FROM stored WHERE id <= 800 AND ctid < '(2147483648,0)'}),
			$hot, 'the rows that changed are hot, with their new values');
		is(sql($problems . $same), 900, 'and the twins are alike');
	}
	$long->quit;
};

# The snapshot holds no lock, since a shrink would wait for that.  It keeps the rows that are archived
# after it in the heap, so the heap must be mostly empty from an earlier archive.
subtest 'an old snapshot keeps its rows' => sub {
	my $toasted = q{(SELECT string_agg(md5(id || '/' || n || 'SALT'), '') FROM generate_series(1, 300) n)};

	# The TOAST relation is kept if few values have left it, and replaced if many have.
	for my $case ([ 'kept', 500 ], [ 'replaced', 10 ])
	{
		my ($fate, $one_in) = @{$case};
		my $file_nodes = q{SELECT pg_relation_filenode(oid), pg_relation_filenode(reltoastrelid) FROM pg_class WHERE relname = 'stored'};

		make_twins(4000);
		sql(on_both("UPDATE TWIN SET note = $toasted WHERE id % $one_in = 0 OR id > 3980 AND id % 4 = 0") . <<'SQL');
SELECT FROM zoned_archive('stored', condition => 'id <= 10');
SELECT FROM zoned_archive('stored', condition => 'id <= 3800');
SQL
		my $old = open_session($node);
		ask($old, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');

		sql(on_both("UPDATE TWIN SET note = @{[ $toasted =~ s/SALT/new/xr ]} WHERE id IN (500, 3984, 4004); DELETE FROM TWIN WHERE id IN (1000, 3988, 4008)"));
		is(sql(q{SELECT rows FROM zoned_archive('stored', condition => 'id <= 4000')}), 200, 'more rows are archived after the snapshot');
		my $size = sql(q{SELECT pg_relation_size('stored')});
		my (undef, $toast) = split /[|]/x, sql($file_nodes);
		sql(q{SELECT zoned_compact('stored')});
		cmp_ok(sql(q{SELECT pg_relation_size('stored')}), '<', $size / 2, 'the heap shrinks');
		is(sql($file_nodes) =~ /[|]$toast$/x ? 'kept' : 'replaced', $fate, "its TOAST relation is $fate");
		sql('VACUUM stored');

		is(ask($old, $same), 4100, 'the snapshot sees its rows, toasted values included');
		is(ask($old, 'SET enable_seqscan = off;' . twins_sql('id IN (500, 1000, 3984, 3988, 3992, 4004, 4008, 4012)')), 8, 'also by their keys');
		is(sql($problems . $same), 4097, 'and a new snapshot sees the changes');
		$old->quit;
	}
};

# The first in the queue goes on to lock everyone out, so the run behind it must hold no lock.
subtest 'a run takes turns with other moves' => sub {
	my $vacuum = open_session($node);
	my $archive = q{SELECT FROM zoned_archive('stored', condition => 'id <= 10');};
	my $emptying = $archive =~ s/10/3900/xr;

	for my $case ([ q{}, $archive ], [ $archive . $emptying, q{SELECT FROM zoned_compact('stored')} ])
	{
		my ($setup, $move) = @{$case};

		make_twins(4000);
		sql($setup);
		ask($vacuum, 'BEGIN; LOCK stored IN SHARE UPDATE EXCLUSIVE MODE');
		my $mover = start_query($node, 'mover', $move, q{wait_event = 'relation'});
		my $run = start_query($node, 'run', maintain_sql('stored'), q{wait_event = 'relation'});
		ask($vacuum, 'COMMIT');
		is(finish_query($mover), q{}, "$move succeeds ahead of a run");
		unlike(finish_query($run), qr/ERROR|WARNING/x, 'and so does the run');
	}
	$vacuum->quit;
};

subtest 'old rows are deleted in batches, around those that are locked' => sub {
	my $long = open_session($node);
	my $expire = q{CALL zoned_maintain('stored', time_column => 'touched', drop_after => '30 days')};
	my $old_ids = q{SELECT string_agg(id::text, ' ' ORDER BY id) FROM stored WHERE id <= 20000};

	make_twins(20_000);
	sql(q{SELECT FROM zoned_archive('stored', condition => 'id <= 10000')});
	ask($long, 'BEGIN; SELECT FROM stored WHERE id IN (5000, 15000) FOR UPDATE');
	my $first_xid = sql('SELECT txid_current()');

	# Its compaction has to wait for the locks.
	my $run = start_query($node, 'run', $expire, $is_aside);
	is(sql($old_ids), '5000 15000', 'a run deletes the other rows');
	cmp_ok(sql('SELECT txid_current()'), '>', $first_xid + 4, 'and commits as it goes');
	$long->quit;
	like(finish_query($run), qr/old[ ]rows[ ]of[ ]stored:[ ]19998[ ]rows/x, 'it leaves the locked ones');
	sql($expire);
	is(sql("$problems SELECT min(id), count(*) FROM stored"), '20001|100', 'until the next run');
};

done_testing();

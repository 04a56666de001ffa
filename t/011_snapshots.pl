# What other sessions see of a stored table while its rows move.  A heap twin gets the same changes.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node make_directory open_session ask start_query finish_query on_both twins_sql
  damage_sql);

my ($node, $files) = start_node('snapshots', 'max_prepared_transactions = 2', 'autovacuum = off',
	'client_min_messages = warning', 'deadlock_timeout = 100ms');
my @readers = map { open_session($node) } 1 .. 4;
my ($old, $other) = (open_session($node), open_session($node));
my $begin = 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1';
my $in_workers = join q{;}, map { "SET LOCAL $_ = 0" } qw(parallel_setup_cost parallel_tuple_cost
  min_parallel_table_scan_size parallel_leader_participation);

sub sql { my ($sql) = @_; return $node->safe_psql('postgres', $sql); }

# One row in fifty has a value that is too long for a heap's page.
sql(<<'SQL');
CREATE EXTENSION amcheck;
CREATE FUNCTION note(k int) RETURNS text LANGUAGE sql IMMUTABLE
RETURN (SELECT string_agg(md5((k * n)::text), '') FROM generate_series(1, CASE k % 50 WHEN 1 THEN 150 ELSE 1 END) n);
SQL

sub make_twins
{
	my ($then) = @_;

	sql(on_both(<<'SQL') . ($then // q{}));
DROP TABLE IF EXISTS TWIN;
CREATE TABLE TWIN (k int PRIMARY KEY, v int DEFAULT 0, note text);
INSERT INTO TWIN SELECT k, 0, note(k) FROM generate_series(1, 1000) k
SQL
	return;
}

# The nth round of changes adds 60 rows and deletes 50, and updates some that others have updated.
sub changes
{
	my ($n) = @_;

	return on_both(<<"SQL");
INSERT INTO TWIN SELECT k, 0, note(k) FROM generate_series($n * 1000 + 1, $n * 1000 + 60) k;
DELETE FROM TWIN WHERE k BETWEEN $n * 100 AND $n * 100 + 49;
UPDATE TWIN SET v = v + 1 WHERE k % 1000 < 60 AND k % 2 = $n % 2
SQL
}

sub archive_where
{
	my ($condition) = @_;
	return "SELECT FROM zoned_archive('stored', condition => '$condition');";
}

my $archive = q{SELECT FROM zoned_archive('stored');};
my $compact = q{SELECT FROM zoned_compact('stored');};
my $restore = q{SELECT FROM zoned_restore('stored');};
my $offload = q{SELECT FROM zoned_offload('stored', '} . make_directory("$files/cold") . q{');};
my $same = twins_sql();
my $damage = damage_sql('stored');
my $index_damage = q{SELECT FROM pg_index, bt_index_parent_check(indexrelid, true) WHERE indrelid = 'stored'::regclass AND NOT EXISTS (TABLE zoned_tables);};

# Snapshots are taken before, during and after a move.  A writer keeps the move from its last step.
for my $case (
	[ 'a first archive', q{}, $archive ],
	[ 'a sorted archive', q{}, q{SELECT FROM zoned_archive('stored', order_by => 'note');} ],
	[ 'an archive of most rows', q{}, archive_where('k % 10 < 7') ],
	[ 'an archive of few rows', q{}, archive_where('k % 10 < 2') ],
	[ 'a compaction of young rows', q{}, $compact, $archive . on_both('UPDATE TWIN SET v = v WHERE k = 1') ],
	[ 'a shrinking', archive_where('k = 1') . archive_where('k % 10 > 0'), $compact ],
	[ 'a later archive', $archive, $archive ],
	[ 'a compaction', $archive, $compact ],
	[ 'a restore', $archive, $restore ],
	[ 'a restore after other moves', $archive, $restore, "$archive $compact" ],
	[ 'a restore after VACUUM FULL', $archive, $restore, 'VACUUM FULL stored' ],
	[ 'an archive after a restore', $archive, $archive, $restore ],
	[ 'an offload', $archive, $offload ],
	[ 'a compaction of offloaded files', "$archive $offload", $compact ],
	[ 'a restore of offloaded files', $archive, $restore, "$offload $compact" ],
	[ 'VACUUM FULL', $archive, 'VACUUM FULL stored', $compact ])
{
	my ($name, $setup, $move, $earlier_move) = @{$case};

	make_twins($setup);
	ask($readers[0], 'BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY; SELECT 1');
	sql('BEGIN;' . changes(1) . 'COMMIT;' . ($earlier_move // q{}));
	ask($readers[1], $begin);
	ask($other, 'BEGIN;' . changes(2) . 'SAVEPOINT s;' . changes(7));
	my $mover = $move eq $offload ? undef : start_query($node, 'mover', $move, q{wait_event IN ('Extension', 'relation')});
	sql($move) if !$mover;
	ask($readers[2], $begin);
	ask($other, 'ROLLBACK TO s;' . changes(3) . 'COMMIT');
	is(finish_query($mover), q{}, "$name ends after a writer") if $mover;
	ask($readers[3], $begin);
	sql('BEGIN;' . changes(4) . 'COMMIT; VACUUM FREEZE stored');

	is(join(q{ }, (map { ask($_, $same) } @readers), sql($same)), '1000 1010 1010 1030 1040', "$name: each snapshot keeps its rows");
	is(join(q{ }, map { ask($_, 'SET LOCAL enable_seqscan = off;' . twins_sql('k IN (1, 2, 101, 201, 301, 401, 1001, 2001, 3001)')) } @readers),
		'6 6 6 6', 'also by their keys');
	is(ask($readers[0], "RESET enable_seqscan; $in_workers; SELECT count(*), sum(v) FROM stored WHERE k % 2 < 2"), '1000|0', 'and in workers');
	ask($_, 'COMMIT') for @readers;
	is(sql("$damage $index_damage VACUUM FULL stored; $damage $same"), 1040, 'and the table is sound');
}

make_twins();
ask($old, $begin);
sql(on_both('INSERT INTO TWIN VALUES (0)') . $archive);
is(ask($old, $same), 1000, 'an archive without marks hides its young rows too');
sql(on_both('DELETE FROM TWIN WHERE k = 1') . $compact);
is(ask($old, "$same; SELECT count(*) FROM stored WHERE k = 0; COMMIT"), "1000\n0", 'also once its file has been replaced');

# The old TOAST relation is mostly empty, so shrinking replaces it.  The new one must keep the files that have just gone.
make_twins(on_both(<<'SQL') . archive_where('k = 1') . archive_where('k <= 950') . 'VACUUM stored');
ALTER TABLE TWIN ALTER note SET STORAGE EXTERNAL;
UPDATE TWIN SET note = repeat('x', 8000);
INSERT INTO TWIN SELECT -k, 0, repeat('y', 500) FROM generate_series(1, 1000) k
SQL
my $toast = q{SELECT reltoastrelid FROM pg_class WHERE oid = 'stored'::regclass};
my $old_toast = sql($toast);
ask($old, $begin);
sql(on_both('DELETE FROM TWIN WHERE k BETWEEN 300 AND 600'));
is(sql("BEGIN; $compact ROLLBACK; BEGIN; SAVEPOINT s; $compact ROLLBACK TO s; $same; COMMIT; VACUUM stored"), 1699, 'shrinking can be rolled back');
sql(q{CALL zoned_maintain('stored')});
isnt(sql($toast), $old_toast, 'a run replaces the TOAST relation after it has compacted');
is(ask($old, "$same; COMMIT"), 2000, 'in which an old snapshot finds its files');

# A restore builds most kinds of index before it locks the table, and adds the last changes to them.
my @indexes = ('(v)', '(lower(left(note, 9))) WHERE v > 0', 'USING hash (k)', 'USING brin (k)', 'USING gin ((ARRAY[k, v]))',
	'USING gist (point(k, v))', '((stored IS NULL))');
make_twins(join(q{}, map { "CREATE INDEX ON stored $_;" } @indexes) . "ALTER TABLE stored ADD EXCLUDE USING hash ((k + 0) WITH =); $archive");
my $catalog = q{SELECT indexrelid, indisvalid, indislive FROM pg_index WHERE indrelid = 'stored'::regclass ORDER BY 1};
my $before = sql($catalog);
sql("BEGIN; $restore ROLLBACK");
ask($other, 'BEGIN;' . changes(1));
my $restorer = start_query($node, 'restorer', $restore, q{wait_event = 'Extension'});
is(sql(<<"SQL"), '0|10', 'a restore has made a heap, its TOAST relation and 8 indexes, and locks only those');
SELECT count(c.oid), count(*) FROM pg_locks LEFT JOIN pg_class c ON c.oid = relation
WHERE pid = $restorer->{pid} AND locktype = 'relation' AND mode = 'AccessExclusiveLock' AND granted
SQL
ask($other, changes(2) . 'COMMIT');
is(finish_query($restorer) . sql($catalog), $before, 'and the table keeps them');
for my $condition ('v = 1', q{lower(left(note, 9)) > '8' AND v > 0}, 'k IN (5, 100, 200, 1001, 2002)', 'k > 990', 'ARRAY[k, v] @> ARRAY[1]',
	q{point(k, v) <@ box '(0,1),(3000,2)'})
{
	is(sql('SET enable_seqscan = off;' . twins_sql($condition)), sql("SELECT count(*) FROM heap WHERE $condition"), "an index finds $condition");
}

# The copies that only old snapshots need take their long values with them.
for my $case ([ 'a first archive', q{}, $archive ], [ 'a restore', $archive, "$compact $restore" ])
{
	my ($name, $setup, $move) = @{$case};

	ask($old, $begin);
	make_twins($setup);
	sql("DELETE FROM stored WHERE k < 500; $move");
	ask($old, 'COMMIT');
	my $toast = sql(q{DELETE FROM stored; SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 'stored'});
	is(sql("SELECT count(*) FROM $toast WHERE chunk_id >= 10000"), 0, "$name leaves no long value behind");
}

# A snapshot that is older than a move changes the row, or gets an error.  It never passes it over.
for my $case ([ q{}, $archive ], [ $archive, $archive ], [ $archive, $compact ], [ $archive, "$compact $restore" ])
{
	my ($setup, $move) = @{$case};

	ask($readers[0], $begin);
	make_twins("$setup DELETE FROM stored WHERE k = 1; UPDATE stored SET v = 0 WHERE k = 2");
	ask($old, $begin);
	sql($move);
	like(ask($old, 'UPDATE stored SET v = 5 WHERE k IN (2, 3) RETURNING v'), qr/^(40001|5\n5)$/x, "an old snapshot's UPDATE after $move");
	ask($_, 'ROLLBACK') for $old, $readers[0];
}

# Each of two transactions reads a row that the other changes, and a move comes in between.
for my $case ([ q{}, $archive ], [ $archive, $archive ], [ $archive, $compact ], [ $archive, $restore ])
{
	my ($setup, $move) = @{$case};
	my $serializable = 'BEGIN ISOLATION LEVEL SERIALIZABLE; SET LOCAL enable_seqscan = off; SELECT 1';

	# The first must have ended by then, or it would hold the move up.
	make_twins("$setup DELETE FROM stored WHERE k = 9; UPDATE stored SET v = 0 WHERE k = 2");
	ask($_, $serializable) for $old, $other;
	ask($other, 'SELECT v FROM stored WHERE k = 2; UPDATE stored SET v = 1 WHERE k = 3; COMMIT');
	sql($move);
	is(ask($old, 'SELECT v FROM stored WHERE k = 3; UPDATE stored SET v = 1 WHERE k = 2; COMMIT'), '40001', "write skew across $move");
}

# Applications use xmin as a row's version, and ctid to find a row again.
make_twins();
my (%version_of, %row_at, @reused);
my $version = 0;
for my $step (($archive, 'update', $archive, $compact, $restore, 'update') x 2, $archive, 'VACUUM FULL stored', $restore)
{
	$version++ if $step eq 'update';
	sql($step eq 'update' ? 'UPDATE stored SET v = v + 1 WHERE k = 7' : $step);
	my $xmin = sql('SELECT xmin FROM stored WHERE k = 7');
	push @reused, $xmin if ($version_of{$xmin} //= $version) != $version;
}
is("@reused", q{}, 'no move gives a row the xmin of an earlier version');

make_twins();
for my $step ($archive, $archive, $compact, 'VACUUM FULL stored', $compact, 'ALTER TABLE stored ALTER v TYPE int8',
	"BEGIN; $compact ROLLBACK", $archive, 'CLUSTER stored USING stored_pkey', $archive, $compact)
{
	sql("DELETE FROM stored WHERE k = (SELECT min(k) FROM stored); UPDATE stored SET v = 1 WHERE k % 100 = 0; $step");
	for my $row (split /\n/x, sql(q{SELECT ctid, k FROM stored WHERE ctid >= '(2147483648,0)'}))
	{
		my ($ctid, $k) = split /[|]/x, $row;
		push @reused, $ctid if ($row_at{$ctid} //= $k) != $k;
	}
}
cmp_ok(scalar keys %row_at, '>', 4000, 'archived rows have had many ctids');
is(scalar @reused, 0, 'and none has named two rows');

# Bulk loads go straight to files, which a move must not leave behind.
my $load = on_both('INSERT INTO TWIN SELECT generate_series(1, 20000)');
my $plain = <<'SQL';
DROP TABLE heap, stored;
CREATE TABLE heap (k int); CREATE TABLE stored (k int) USING zoned;
INSERT INTO heap VALUES (0); INSERT INTO stored VALUES (0);
SQL
for my $case (
	[ 'a first archive', q{}, $load, $archive ],
	[ 'a first archive', q{}, q{LOCK stored IN ROW EXCLUSIVE MODE}, $archive ],
	[ 'a restore', $load, $load, $restore ])
{
	my ($name, $setup, $first, $move) = @{$case};

	sql("$plain $setup");
	my $rows = 20_000 + ($first eq $load ? 20_000 : 0) + sql('SELECT count(*) FROM heap');
	ask($other, "BEGIN; $first");
	my $mover = start_query($node, 'mover', $move, q{wait_event = 'Extension'});
	ask($other, "$load COMMIT");
	is(finish_query($mover) . sql($same), $rows, "$name copes with a load " . ($first eq $load ? 'before' : 'after') . ' its start');
}

# A load is a part of its transaction like any other.
my $count = 'SELECT count(*) FROM stored';
sql($plain);
ask($old, "BEGIN; DECLARE early CURSOR FOR $count");
ask($other, "BEGIN; $load SAVEPOINT s; $load ROLLBACK TO s; PREPARE TRANSACTION 'kept'");
ask($other, "BEGIN; $load PREPARE TRANSACTION 'lost'");
is(sql($same), 1, 'no one sees a load that is only prepared');
is(sql("ROLLBACK PREPARED 'lost'; COMMIT PREPARED 'kept'; $same"), 20_001, 'until it is committed');
is(ask($old, "FETCH early; $count; COMMIT"), "1\n20001", 'and then only later snapshots do');

# A rewrite by ALTER TABLE empties a heap for older snapshots.  A stored table may fail them instead.
make_twins($archive);
ask($old, $begin);
sql(on_both('ALTER TABLE TWIN ADD w int DEFAULT 2'));
is(ask($old, "SAVEPOINT s; $same; ROLLBACK TO s"), 1000, 'a snapshot that is older than ADD COLUMN');
sql(on_both('ALTER TABLE TWIN ALTER v TYPE int8'));
like(ask($old, $same), qr/^(0|40001)$/x, 'and one that is older than a rewrite');
ask($old, 'ROLLBACK');

# Files hold an enum's labels.
sql(q{CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE moods AS SELECT 'sad'::mood AS m});
ask($other, q{BEGIN; SELECT FROM zoned_archive('moods')});
my $rename = start_query($node, 'rename', q{ALTER TYPE mood RENAME VALUE 'sad' TO 'glad'},
	q{wait_event_type = 'Lock'});
ask($other, 'COMMIT');
is(finish_query($rename) . sql('TABLE moods'), 'glad', 'ALTER TYPE waits for a first archive');

$_->quit for $old, $other, @readers;
done_testing();

# Readers, writers and zoned_archive() running at the same time.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use Test::More;
use ZonedTest qw(start_node make_directory names_in start_query finish_query);

my ($node, $files) = start_node('concurrency', 'max_files_per_process = 64');
my ($one, $two) = map { $node->background_psql('postgres', on_error_stop => 0) } 1 .. 2;

sub sql { my ($sql) = @_; return $node->safe_psql('postgres', $sql); }

# The SQL that writes a file of 20,000 rows, each of which has the given version.
sub put
{
	my ($file, $version, $overwrite) = @_;
	my $query = "SELECT $version AS version, md5(k::text) FROM generate_series(1, 20000) k";

	return "SELECT count(*) FROM zoned_write('$file', '$query', overwrite => $overwrite);";
}

# Runs SQL that should fail, and returns the error.  The session's errors are then cleared.
sub take_error
{
	my ($session, $sql) = @_;

	$session->query($sql);
	my $error = $session->{stderr};
	$session->{stderr} = q{};
	return $error;
}

make_directory("$files/$_") for qw(d many inbox);
sql(<<'SQL');
CREATE FOREIGN TABLE d (version int, md5 text) SERVER zoned OPTIONS (file 'd', writable 'true');
CREATE FOREIGN TABLE many (version int, md5 text)
    SERVER zoned OPTIONS (file 'many', writable 'true');
SQL

# Two transactions create a file of the same name.
$one->query_safe('BEGIN;' . put('d/a.zoned', 1, 'false'));
$two->query_safe('BEGIN;' . put('d/a.zoned', 2, 'false'));
is(sql('SELECT count(*) FROM d'), 0, 'no one else sees an uncommitted file');
is($two->query_safe('SELECT DISTINCT version FROM d'), 2, 'each writer sees its own');
$one->query_safe('COMMIT');
like(take_error($two, 'COMMIT'), qr/already[ ]exists/x,
	'of two writers of one name, the second fails');
is(names_in("$files/d"), 'a.zoned', 'one file is left');
is(sql('SELECT DISTINCT version FROM d'), 1, "and it is the first writer's");

# Files that are not in a table's record do not follow snapshots.
$one->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM d');
sql(put('d/a.zoned', 2, 'true'));
is($one->query_safe('SELECT DISTINCT version FROM d; COMMIT'), 2,
	'a commit is seen at once, whatever the snapshot');

# A scan that holds its file open keeps that version.
$one->query_safe('BEGIN; DECLARE c CURSOR FOR SELECT version FROM d; FETCH c');
sql(put('d/a.zoned', 3, 'true'));
is($one->query_safe('FETCH ALL c; COMMIT'), join("\n", (2) x 19_999),
	'a scan finishes the version that it began');

# A scan whose file was closed to free its descriptor must notice if the file is then replaced or
# removed.  The 70 other cursors use up the descriptors.
sql(put("many/$_.zoned", 1, 'false')) for 1 .. 2;
for my $change (sub { sql(put('d/a.zoned', 4, 'true')) }, sub { unlink "$files/d/a.zoned" })
{
	$one->query_safe('BEGIN; DECLARE c CURSOR FOR SELECT * FROM d; FETCH c');
	$one->query_safe("DECLARE c$_ CURSOR FOR TABLE many; FETCH c$_") for 1 .. 70;
	$change->();
	like(take_error($one, 'MOVE ALL c; ROLLBACK'), qr/replaced[ ]or[ ]removed/x,
		'a scan that has lost its file says so');
}

# A file is removed after a scan has listed it, and before the scan opens it.
$one->query_safe('BEGIN; DECLARE c CURSOR FOR TABLE many; FETCH c');
unlink "$files/many/2.zoned";
like(take_error($one, 'MOVE ALL c; ROLLBACK'), qr/2[.]zoned/x,
	'a listed file that goes missing is an error');

# When FOR UPDATE has waited for a row that then changed, it checks the scan's conditions again.
sql("CREATE TABLE locked AS SELECT 1 AS version, md5('5'); ANALYZE locked");
$one->query_safe("BEGIN; UPDATE locked SET md5 = md5('6')");
my $waiter = start_query(
	$node, 'waiter',
	'SELECT count(*) FROM (SELECT FROM locked JOIN many USING (md5) FOR UPDATE OF locked) q',
	"wait_event = 'transactionid'");
$one->query_safe('COMMIT');
is(finish_query($waiter), 0, 'a changed row no longer joins');

# Such a recheck runs a sub-select again without saying which of its parameters have changed.
sql(<<'SQL');
SELECT zoned_write('numbers.zoned', 'SELECT generate_series(1, 3) AS k');
CREATE FOREIGN TABLE numbers (k int) SERVER zoned OPTIONS (file 'numbers.zoned');
CREATE TABLE jobs AS SELECT generate_series(1, 3) AS id, 0 AS tries;
SQL
for my $lookup (
	'count(*) FROM numbers WHERE k >= o.k AND k <= id',
	'count(*) FILTER (WHERE k >= o.k) FROM numbers WHERE k <= id')
{
	$one->query_safe('BEGIN; UPDATE jobs SET tries = tries + 1');
	$waiter = start_query($node, 'waiter', <<"SQL", "wait_event = 'transactionid'");
SELECT string_agg(found::text, ',')
FROM generate_series(1, 3) o(k),
     LATERAL (SELECT (SELECT $lookup) AS found FROM jobs WHERE id = o.k LIMIT 1 FOR UPDATE) job
SQL
	$one->query_safe('COMMIT');
	is(finish_query($waiter), '1,1,1', "each recheck has its own outer row: $lookup");
}

# Four clients each insert 25 times into one table, and read it in between.
sql(<<'SQL');
CREATE FOREIGN TABLE inbox (client int, k int) SERVER zoned OPTIONS (file 'inbox', writable 'true');
SQL
my $append = 'INSERT INTO inbox SELECT :client_id, generate_series(1, 10); SELECT count(*) FROM inbox';
$node->pgbench(
	'--no-vacuum --client=4 --transactions=25',
	0, [qr{processed:[ ]100/100}x], [qr/^$/x],
	'concurrent appends',
	{ append => $append });
is(sql("SELECT count(*), (SELECT count(*) FROM zoned_files('inbox')) FROM inbox"),
	'1000|100', 'each statement added its file');

# add_event() notes each row that it inserts in a ledger.  It gives up if the partition is archived.
sql(<<'SQL');
CREATE TABLE events (day int, id bigserial) PARTITION BY LIST (day);
CREATE TABLE day1 PARTITION OF events FOR VALUES IN (1);
CREATE TABLE day2 PARTITION OF events FOR VALUES IN (2);
CREATE TABLE day3 PARTITION OF events FOR VALUES IN (3);
CREATE TABLE ledger (id bigint);
CREATE PROCEDURE add_event(day int) LANGUAGE plpgsql AS $$
BEGIN
	WITH added AS (INSERT INTO events VALUES (day) RETURNING id) INSERT INTO ledger TABLE added;
EXCEPTION WHEN object_not_in_prerequisite_state THEN
END $$;
SQL

# Archiving waits for a transaction that has written to the partition.
$one->query_safe('BEGIN; CALL add_event(1)');
my $archiver = start_query(
	$node, 'archiver',
	"SELECT rows FROM zoned_archive('day1', 'day1.zoned')",
	"wait_event = 'relation'");
$one->query_safe('CALL add_event(1); COMMIT');
is(finish_query($archiver), 2, 'the archive has the rows of a writer that it waited for');

# While the archive waits for a reader, that reader can still write to other partitions.
sql('CREATE TABLE day4 PARTITION OF events FOR VALUES IN (4); CALL add_event(4)');
$one->query_safe('BEGIN; SELECT count(*) FROM events');
$archiver = start_query(
	$node, 'archiver',
	"SELECT rows FROM zoned_archive('day4', 'day4.zoned')",
	"pid IN (SELECT pid FROM pg_locks WHERE mode = 'ShareRowExclusiveLock' AND granted)"
	  . " AND wait_event = 'relation'");
$one->query_safe('CALL add_event(3)');

# If it writes to this partition, the two would deadlock.  The archive lets it go first.
$one->query_safe('CALL add_event(4); COMMIT');
is(finish_query($archiver), 2,
	'a transaction that reads and then writes loses nothing to the archive');

# A partition is archived while three clients insert into it and into its sibling.
my $inserts = 'DO $$ BEGIN FOR i IN 1..3000 LOOP CALL add_event(2 + i % 2); COMMIT; END LOOP; END $$';
my @inserters = map { start_query($node, "inserter$_", $inserts) } 1 .. 3;
$node->poll_query_until('postgres', 'SELECT count(*) > 100 FROM day2');
sql("SELECT zoned_archive('day2', 'day2.zoned')");
is(finish_query($_), q{}, 'an inserter meets no deadlock') for @inserters;
is(sql(<<'SQL'), 0, 'no committed row is lost or doubled');
SELECT count(*)
FROM ((SELECT id FROM events EXCEPT ALL TABLE ledger)
      UNION ALL (TABLE ledger EXCEPT ALL SELECT id FROM events)) q
SQL

$_->quit for $one, $two;
done_testing();

# File tables under snapshots, on standbys, and in copies of the database that share their files.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node make_directory names_in open_session ask start_query finish_query);

my ($node, $files) = start_node('original', 'restart_after_crash = on', 'wal_keep_size = 1GB');
my ($one, $two) = map { open_session($node) } 1 .. 2;

sub sql { my ($sql, $where, $database) = @_; return ($where // $node)->safe_psql($database // 'postgres', $sql); }

sub outcome
{
	my ($sql, $where, $database) = @_;
	my (undef, $output, $error) = ($where // $node)->psql($database // 'postgres', "\\set VERBOSITY sqlstate\n$sql");

	return $error =~ /ERROR:\s+(\w{5})/x ? $1 : $output;
}

# A commit publishes its files a directory at a time, in the order of their inodes.
my @directories = sort { (stat $a)[1] <=> (stat $b)[1] } map { make_directory("$files/$_") } 1 .. 3;
rename shift @directories, "$files/$_" or BAIL_OUT("could not rename: $!") for qw(days old other);

sql(<<'SQL');
CREATE TABLE events (k int, account int) PARTITION BY RANGE (k);
CREATE TABLE events_1 PARTITION OF events FOR VALUES FROM (0) TO (1000);
CREATE FOREIGN TABLE events_2 PARTITION OF events FOR VALUES FROM (1000) TO (2000) SERVER zoned OPTIONS (file 'days', writable 'true');
CREATE TABLE events_3 PARTITION OF events FOR VALUES FROM (2000) TO (3000);
INSERT INTO events SELECT n, n % 10 FROM generate_series(1, 300) n;
CREATE TABLE counter AS SELECT 0 AS n;
SQL
my $count = 'SELECT count(*) FROM events';
my $add = 'INSERT INTO events VALUES (1000, 0)';
my $repeatable = 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1';

sub erase
{
	my ($account) = @_;

	return "SELECT rows FROM zoned_write('old/events_1.zoned', 'SELECT * FROM events_1 WHERE account <> $account', overwrite => true)";
}

# Snapshots.
ask($one, $repeatable);
sql(q{DELETE FROM events WHERE k > 250; SELECT zoned_archive('events_1', 'old/events_1.zoned'); DROP TABLE events_1_heap});
is(ask($one, "$count; ROLLBACK"), '40001', 'a snapshot that is older than the archive fails');

ask($one, $repeatable);
sql($add);
is(ask($one, "$count; COMMIT; $count"), "250\n251", 'a snapshot does not see a later INSERT');

sql('INSERT INTO events VALUES (2000, 0)');
ask($one, 'BEGIN; DECLARE scan CURSOR FOR SELECT k FROM events; FETCH scan');
sql('UPDATE events SET k = 1001 WHERE k = 2000');
is(ask($one, 'MOVE ALL scan; \echo :ROW_COUNT' . "\nCOMMIT"), 251, 'a row that moves in during a scan is seen once');

ask($one, $repeatable);
sql(erase(1));
is(ask($one, "$count; ROLLBACK"), '40001', 'a snapshot that is older than an overwrite fails');

# A merge must not drop a file that its snapshot did not see.
make_directory("$files/parts");
sql(q{CREATE FOREIGN TABLE parts (k int) SERVER zoned OPTIONS (file 'parts', writable 'true'); INSERT INTO parts VALUES (1)});
ask($one, $repeatable);
sql('INSERT INTO parts VALUES (2)');
ask($one, q{ALTER FOREIGN TABLE parts OPTIONS (DROP writable); SELECT zoned_write('parts.zoned', 'TABLE parts')});
is(ask($one, q{ALTER FOREIGN TABLE parts OPTIONS (SET file 'parts.zoned')}), '40001', 'a merge with an old snapshot fails');
ask($one, 'ROLLBACK');
is(sql('SELECT sum(k) FROM parts; DROP TABLE parts'), 3, 'and loses no row');

# Two sessions each erase an account.
ask($one, 'BEGIN; ' . erase(2));
my $later = start_query($node, 'second', erase(3), q{wait_event_type = 'Lock'});
ask($one, 'COMMIT');
like(finish_query($later), qr/because[ ]another[ ]transaction[ ]has/x, 'the second of two overwrites fails');
is(sql($count), 202, 'and the first account stays erased');

# The same for a file that no record has.  That shows at the commit.
my $export = q{SELECT rows FROM zoned_write('other/a.zoned', 'SELECT 1 AS k', overwrite => true)};
sql($export);
ask($_, "BEGIN; $export") for $one, $two;
is(ask($one, 'COMMIT') . ask($two, 'COMMIT'), '40001', 'also without a record');

# A commit stops after it has published the table's files.  Another holds the last directory, while
# it waits for a standby that never comes.
sql(q{ALTER SYSTEM SET synchronous_standby_names = 'nobody'; ALTER SYSTEM SET synchronous_commit = local; SELECT pg_reload_conf()});
$node->poll_query_until('postgres', q{SELECT current_setting('synchronous_standby_names') = 'nobody'});
my $holder = start_query($node, 'holder', "SET synchronous_commit = on; UPDATE counter SET n = 1; SELECT zoned_write('other/h', 'SELECT 1')",
	q{wait_event = 'SyncRep'});
my $victim = start_query($node, 'victim', "$add; $add; " . erase(4) . "; SELECT zoned_write('other/v', 'SELECT 1')",
	q{wait_event = 'advisory'});
my $published = () = glob "$files/days/*.zoned";
is($published, 4, 'a commit has begun to publish');
is(sql($count), 202, 'no one sees that part of it');
is(sql(q{SELECT count(*) FROM zoned_cleanup('days')}), 0, 'and its files are not taken for unused');

$_->quit for $one, $two;
my $log = -s $node->logfile;
kill 'KILL', $victim->{pid};
finish_query($_) for $victim, $holder;
$node->wait_for_log(qr/ready[ ]to[ ]accept[ ]connections/x, $log);
sql('ALTER SYSTEM RESET ALL; SELECT pg_reload_conf()');
is(sql($count), 202, 'nor after a crash');
is(sql(q{SELECT action FROM zoned_cleanup('old')}), 'put back: its overwrite did not commit', 'cleaning up undoes the overwrite');
is(sql(q{SELECT action, count(*) FROM zoned_cleanup('days') GROUP BY 1 ORDER BY 1}),
	"kept: no table of this database uses it any more|2\nremoved|2", 'and reports the new files');
is(sql($count), 202, 'which changes no row');

# Copies.  Each reads the files, and may not change them.
$node->backup('base');
sql(q{SELECT pg_create_restore_point('then')});
sql('CREATE DATABASE clone TEMPLATE postgres', $node, 'template1');
my %dumps = (whole => [], doubled => ['--include-foreign-data=zoned'], schema => ['--schema-only']);
for my $kind (sort keys %dumps)
{
	my $dump = PostgreSQL::Test::Utils::tempdir . "/$kind.sql";

	$node->run_log([ 'pg_dump', @{ $dumps{$kind} }, "--file=$dump", 'postgres' ]);
	sql("CREATE DATABASE $kind");
	$node->psql($kind, "\\i $dump", on_error_stop => 0);
}

sub start_copy
{
	my ($name, $streams, @settings) = @_;
	my $copy = PostgreSQL::Test::Cluster->new($name);

	$copy->init_from_backup($node, 'base', has_streaming => $streams);
	$copy->append_conf('postgresql.conf', join "\n", @settings);
	$copy->start;
	return $copy;
}

my $standby = start_copy('standby', 1);
my $started = start_copy('started', 0);
my $restored = start_copy('restored', 1, q{recovery_target_name = 'then'}, 'recovery_target_action = promote');
$restored->poll_query_until('postgres', 'SELECT NOT pg_is_in_recovery()');
sql("$add; $add");

my $before = names_in("$files/days");
for my $case (
	[ 'a base backup', $started, 'postgres', 202 ],
	[ 'a restore to a point in time', $restored, 'postgres', 202 ],
	[ 'a clone', $node, 'clone', 202 ],
	[ 'a dump', $node, 'whole', 202 ],
	[ 'a dump with foreign data', $node, 'doubled', 202 ],
	[ 'a dump of the schema, which has no record,', $node, 'schema', 206 ])
{
	my ($name, $where, $database, $rows) = @{$case};

	is(join(q{ }, map { outcome($_, $where, $database) } $count, $add, erase(5), q{SELECT zoned_write('days/new.zoned', 'TABLE events_2')}),
		"$rows 55000 55000 55000", "$name reads its rows, and cannot write");
}
is(names_in("$files/days") . sql($count), "${before}204", 'the original is untouched');

sql("SELECT zoned_claim('events'); $add", $node, 'clone');
is(sql($count, $node, 'clone') . q{ } . sql($count), '203 204', 'a copy that has claimed the table adds rows of its own');

sql(erase(6));
is(outcome($count, $restored), '55000', 'a restore that needs a version that is gone says so');
$_->stop for $started, $restored;

# Failover.
$node->wait_for_catchup($standby);
is(sql($count, $standby), 179, 'a standby reads the same files');
sql(q{ALTER SYSTEM SET zoned_fdw.directory = '} . make_directory("$files/unshared") . q{'; SELECT pg_reload_conf()}, $standby);
$standby->poll_query_until('postgres', q{SELECT current_setting('zoned_fdw.directory') LIKE '%unshared'});
like(($standby->psql('postgres', 'TABLE events_2'))[2], qr/days\/\d+T.*[ ]is[ ]missing/x, 'one that lacks them names the first');
sql('ALTER SYSTEM RESET ALL', $standby);
$standby->restart;
$node->stop('immediate');
$standby->promote;
is(outcome($count, $standby) . q{ } . outcome($add, $standby), '179 55000', 'a promoted standby has all rows');
is(sql("SELECT FROM zoned_claim('events'); $add; $count", $standby) =~ s/\s//gxr, 180, 'and takes more once it has claimed them');

done_testing();
